"""Gives a backend the conformance suite. See docs/conformance.md."""

load("@rules_cc//cc:defs.bzl", "cc_test")

def _text_file_impl(ctx):
    file = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.write(file, "".join([line + "\n" for line in ctx.attr.lines]))
    return DefaultInfo(files = depset([file]), runfiles = ctx.runfiles([file]))

# Unlike a test's arguments, this keeps quotes and dollar signs as they are.
_text_file = rule(_text_file_impl, attrs = {"lines": attr.string_list()})

def heddle_conformance_test(
        name,
        backend,
        target,
        known_failures = {},
        size = "medium",
        timeout = "long",
        data = [],
        **kwargs):
    """A test that runs the suite on one target. It links no other backend.

    Args:
      name: the test.
      backend: the `alwayslink` library that registers the backend and its device.
      target: as for `heddle conform -t`.
      known_failures: maps a case's name, or a pattern, to the reason why it fails.
        Each such case must fail.
      size: as for cc_test.
      timeout: as for cc_test.
      data: as for cc_test.
      **kwargs: as for cc_test: `shard_count`, `env` and `tags`, for example.
    """
    for pattern, reason in known_failures.items():
        if not reason.strip():
            fail("the known failure `%s` needs a reason" % pattern)
    settings = name + ".settings"
    _text_file(
        name = settings,
        lines = [target] + [
            "%s: %s" % (pattern, reason.replace("\n", " "))
            for pattern, reason in known_failures.items()
        ],
        testonly = True,
        visibility = ["//visibility:private"],
    )
    cc_test(
        name = name,
        size = size,
        timeout = timeout,
        args = ["$(rootpath :%s)" % settings],
        data = data + [":" + settings],
        deps = [backend, Label(":test_main")],
        # With no code of its own, a dynamic one would find the system's libstdc++.
        linkstatic = True,
        **kwargs
    )
