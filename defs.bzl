"""The rule that compiles a kernel as part of a build. See docs/compile.md."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def _heddle_compile_impl(ctx):
    arguments = ctx.actions.args().add("compile").add("--emit=library")
    arguments.add(ctx.outputs.header.dirname, format = "--output=%s")
    arguments.add(ctx.attr.target, format = "--target=%s")
    if ctx.attr.schedule:
        arguments.add(ctx.attr.schedule, format = "--schedule=%s")
    arguments.add_all(ctx.attr.flags).add("--").add(ctx.file.src)
    ctx.actions.run(
        executable = ctx.executable._compiler,
        arguments = [arguments],
        inputs = [ctx.file.src],
        outputs = [ctx.outputs.header, ctx.outputs.archive],
        mnemonic = "HeddleCompile",
        progress_message = "Compiling a kernel of %{input}",
    )

_heddle_compile = rule(
    implementation = _heddle_compile_impl,
    attrs = {
        "archive": attr.output(mandatory = True),
        "flags": attr.string_list(),
        "header": attr.output(mandatory = True),
        "schedule": attr.string(),
        "src": attr.label(allow_single_file = True, mandatory = True),
        "target": attr.string(mandatory = True),
        "_compiler": attr.label(
            default = "//tools:compiler",
            allow_files = True,
            executable = True,
            # "exec" would build all of Heddle a second time for a workspace
            # that also links it.
            cfg = "target",
        ),
    },
)

def heddle_library(
        name,
        src,
        kernel = None,
        schedule = None,
        target = "cpu:multi",
        function_name = None,
        constants = {},
        strict = False,
        **kwargs):
    """A cc_library of one kernel, with the header FUNCTION.h.

    The header may also be included by its package's path.

    Args:
      name: the library.
      src: a .hd file, or IR that `heddle` wrote.
      kernel: needed if the file has several.
      schedule: `auto` by default, `naive`, or one in the file.
      target: as `heddle targets` lists them. By default the code runs on any
        x86-64 processor, so it does not depend on the machine that builds it.
      function_name: of the C function. By default `kernel`, or else `name`.
      constants: maps names of `const`s to the numbers that override them.
      strict: keeps every float rounding, and the order of sums.
      **kwargs: as for cc_library.
    """
    function = function_name or kernel or name

    # A folder of its own, so that two libraries may have one function's name.
    root = name + "_heddle"
    folder = "/".join([part for part in [root, native.package_name()] if part])
    header = "%s/%s.h" % (folder, function)
    archive = "%s/lib%s.a" % (folder, function)
    common = ["compatible_with", "tags", "target_compatible_with", "testonly"]
    _heddle_compile(
        name = name + "_compile",
        src = src,
        header = header,
        archive = archive,
        flags = ["--name=" + function] +
                (["--kernel=" + kernel] if kernel else []) +
                ["--define=%s=%s" % pair for pair in constants.items()] +
                (["--strict"] if strict else []),
        schedule = schedule,
        target = target,
        visibility = ["//visibility:private"],
        **{key: kwargs[key] for key in common if key in kwargs}
    )
    cc_library(
        name = name,
        srcs = [archive],
        hdrs = [header],
        includes = [root] + ([folder] if folder != root else []),
        linkopts = ["-lpthread", "-lm"] + kwargs.pop("linkopts", []),
        **kwargs
    )
