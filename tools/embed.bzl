"""Builds files into a program, so that it needs none beside it."""

load(":defs.bzl", "heddle_cc_library")

def heddle_embedded_files(name, hdr, namespace, files, **kwargs):
    """A library that defines a `const std::string_view` for each file.

    Args:
      name: the library.
      hdr: the header in this package that declares the constants `extern`.
      namespace: theirs.
      files: maps each constant's name to the label of its file.
      **kwargs: as for cc_library.
    """
    commands = ["echo '#include \"heddle/%s/%s\"'" % (native.package_name(), hdr)]
    for constant, file in files.items():
        commands += [
            "echo 'static constexpr char %sBytes[] ='" % constant,
            "od -An -v -tx1 $(location %s) | sed 's/ /\\\\x/g; s/.*/\"&\"/'" % file,
            "echo '; const std::string_view {0}::{1}({1}Bytes, sizeof {1}Bytes - 1);'".format(namespace, constant),
        ]
    native.genrule(
        name = name + "_source",
        srcs = files.values(),
        outs = [name + ".cc"],
        cmd = "{ %s; } >$@" % "; ".join(commands),
        visibility = ["//visibility:private"],
    )
    heddle_cc_library(name = name, srcs = [name + ".cc"], hdrs = [hdr], **kwargs)
