"""Macros for Heddle's own targets."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_proto_library", "cc_test")

# Here and not only in .bazelrc, which a downstream workspace does not read.
_COPTS = [
    "-std=c++20",
    "-Wall",
    "-Wextra",
    # Designated initializers leave out the fields that have defaults.
    "-Wno-missing-field-initializers",
] + select({
    # Clang 18 changed how enable_if parameters are mangled; Abseil was built by GCC.
    "//tools:clang": ["-fclang-abi-compat=17"],
    "//conditions:default": [],
})

def heddle_cc_library(name, copts = [], **kwargs):
    """A library whose headers are included as "heddle/<package>/<file>"."""
    cc_library(
        name = name,
        copts = _COPTS + copts,
        include_prefix = "heddle",
        strip_include_prefix = "/",
        **kwargs
    )

def heddle_cc_test(name, copts = [], deps = [], size = "small", **kwargs):
    """A GoogleTest test."""
    cc_test(
        name = name,
        size = size,
        copts = _COPTS + copts,
        deps = deps + ["@com_google_googletest//:gtest_main"],
        **kwargs
    )

def heddle_proto_library(name, srcs, deps = [], **kwargs):
    """Defines <name>_proto and <name>_cc_proto, imported as "heddle/..."."""

    # buildifier: disable=native-proto
    native.proto_library(
        name = name + "_proto",
        srcs = srcs,
        import_prefix = "heddle",
        deps = deps,
        **kwargs
    )
    cc_proto_library(
        name = name + "_cc_proto",
        deps = [name + "_proto"],
        **kwargs
    )

def heddle_cc_binary(name, copts = [], **kwargs):
    """A program."""
    cc_binary(name = name, copts = _COPTS + copts, **kwargs)
