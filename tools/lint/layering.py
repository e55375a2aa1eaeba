"""Holds the dependencies between targets to the layers of docs/architecture.md.

Visibility keeps a layer's insides private. This covers what it cannot say:
which way the public targets may depend on each other.
"""

from xml.etree import ElementTree

from workspace import bazel

# The folders that each may use besides itself. The longest match counts, and
# what matches nothing may use all. "." is the root package.
MAY_USE = {
    "envelope": [],
    "ir": ["envelope"],
    "runtime": ["envelope"],
    "frontend": ["ir"],
    "passes": ["ir"],
    "backends": ["ir", "runtime"],
    "backends/interp": ["ir", "runtime", "backends"],
    "backends/cpu": ["ir", "runtime", "backends", "passes"],
    "backends/plan": ["ir", "runtime", "backends", "passes"],
    "backends/c_family": ["ir", "runtime"],
    "backends/opencl": [
        "ir",
        "runtime",
        "backends",
        "passes",
        "backends/c_family",
        "backends/plan",
    ],
    "backends/cuda": [
        "ir",
        "runtime",
        "backends",
        "passes",
        "backends/c_family",
        "backends/plan",
    ],
    ".": [
        "ir",
        "runtime",
        "frontend",
        "passes",
        "backends",
        "backends/cpu",
        "backends/cuda",
        "backends/interp",
        "backends/opencl",
    ],
}

# The one folder that may use each of these repositories, tests included.
ONLY_USER = {
    "@cuda_headers": "backends/cuda",
    "@cutlass": "backends/cuda/sim/cute",
    "@isl": "ir/sets",
    "@llvm-project": "backends/cpu",
    "@opencl_headers": "backends/opencl",
}

# No path at all leads from these folders' libraries to LLVM, even through data,
# tools or aliases.
WITHOUT_LLVM = ["ir", "frontend", "passes", "runtime", "backends/opencl", "backends/cuda"]


def path_to_llvm() -> list[str]:
    libraries = f"kind(library, {' + '.join(f'//{folder}/...' for folder in WITHOUT_LLVM)})"
    query = f"somepath(attr(testonly, 0, {libraries}), @llvm-project//llvm:libLLVM)"
    return bazel("query", "--noimplicit_deps", query).split()


def package_of(label: str) -> str:
    return label.removeprefix("//").partition(":")[0] or "."


def is_under(package: str, folder: str) -> bool:
    return f"{package}/".startswith(f"{folder}/")


def layer_of(label: str) -> str | None:
    layers = [layer for layer in MAY_USE if is_under(package_of(label), layer)]
    return max(layers, key=len) if layers else None


def may_use(user: str, used: str, for_tests: bool) -> bool:
    if used.startswith("@"):
        only_user = ONLY_USER.get(used.partition("//")[0])
        return only_user is None or is_under(package_of(user), only_user)
    layer = layer_of(user)
    return for_tests or layer is None or layer_of(used) in [layer, *MAY_USE[layer]]


def check() -> bool:
    rules = ElementTree.fromstring(bazel("query", "--output=xml", "kind(rule, //...)"))
    faults = [
        f"{rule.attrib['name']}: error: may not depend on {label.attrib['value']}"
        for rule in rules.iter("rule")
        for attribute in ("deps", "implementation_deps")
        for label in rule.findall(f"list[@name='{attribute}']/label")
        if not may_use(
            rule.attrib["name"],
            label.attrib["value"],
            for_tests=rule.attrib["class"].endswith("_test")
            or rule.find("boolean[@name='testonly'][@value='true']") is not None,
        )
    ]
    if path := path_to_llvm():
        faults.append(f"{path[0]}: error: may not need LLVM: {' -> '.join(path)}")
    for fault in faults:
        print(fault)
    return not faults
