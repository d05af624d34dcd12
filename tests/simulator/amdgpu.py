"""Usage: amdgpu.py FOLDER

Prints an image (simulator.h), less its first line, from the files that hipRTC left in FOLDER.

The bitcode that hipRTC was about to turn into machine code, with AMD's mathematics library linked
in, goes to LLVM's PTX backend instead. PTX is then only a notation that the engine reads. AMD's own
instructions become inline assembly, in the names of the engine's operations.
"""

import re
import subprocess
import sys
from pathlib import Path

# $0 is the result, and $1 to $3 are the arguments. T is the type of $1, and t and p are spare.
# Single precision ignores subnormals in rcp, rsq, sqrt, exp and log, whatever the mode.
INTRINSICS = {
    "workitem.id.x": "mov.u32 $0, %tid.x",
    "workgroup.id.x": "mov.u32 $0, %ctaid.x",
    **{f"{what}.id.{axis}": "mov.u32 $0, 0" for what in ("workitem", "workgroup") for axis in "yz"},
    "local_size": "setp.eq.u32 p, $1, 0; selp.u64 $0, %ntid.x, 1, p",
    "num_groups": "setp.eq.u32 p, $1, 0; selp.u64 $0, %nctaid.x, 1, p",
    "s.barrier": "bar.sync 0",
    "wave.barrier": "syncwarp",
    "s.sleep": "nanosleep.u32 $1",
    "ballot": "ballot $0, $1",
    "ds.bpermute": "shr.u32 t, $1, 2; permute $0, $2, t",
    "readlane": "permute $0, $1, $2",
    "readfirstlane": "ballot t, 1; brev.b64 t, t; clz.b64 t, t; permute $0, $1, t",
    "mbcnt.lo": "and.b32 t, $1, %lanemask_lt; popc.b32 t, t; add.u32 $0, t, $2",
    "mbcnt.hi": "shr.u64 t, %lanemask_lt, 32; and.b32 t, t, $1; popc.b32 t, t; add.u32 $0, t, $2",
    "alignbit": "shf.r.wrap.b32 $0, $2, $1, $3",
    "ubfe": "and.b32 t, $2, 31; and.b32 p, $3, 31; bfe.u32 $0, $1, t, p",
    "sbfe": "and.b32 t, $2, 31; and.b32 p, $3, 31; bfe.s32 $0, $1, t, p",
    # Any address will do for an atomic on global memory.
    "is.shared": "mov.pred $0, 0",
    "is.private": "mov.pred $0, 0",
    "canonicalize": "mov.T $0, $1",
    "rcp": "rcp.ftz.T $0, $1",
    "rsq": "rsqrt.ftz.T $0, $1",
    "sqrt": "sqrt.ftz.T $0, $1",
    "exp2": "ex2.ftz.T $0, $1",
    "log2": "lg2.ftz.T $0, $1",
    "ldexp": "ldexp.T $0, $1, $2",
    "frexp.mant": "frexp_mant.T $0, $1",
    "frexp.exp": "frexp_exp.T t, $1; mov.u32 $0, t",
    "fract": "fract.T $0, $1",
    "class": "class.T $0, $1, $2",
    "fmed3": "max.T t, $1, $2; min.T t, t, $3; min.T p, $1, $2; max.T $0, t, p",
    "trig.preop": "trig_preop.T $0, $1, $2",
}
REPLACED = r"llvm\.amdgcn\.[\w.]+|llvm\.(?:canonicalize\.f\d+|(?:sqrt|exp2|log2)\.f32)"
# The library reads these two from the packet that launched the kernel.
REPLACED += r"|__ockl_get_(?:local_size|num_groups)"
# A ballot on a comparison is one intrinsic, which gives the relation by LLVM's number for it.
COMPARISON = re.compile(
    r"(?m)^  %([\w.]+) = .*call (i\d+) @llvm\.amdgcn\.([if]cmp)\S*"
    r"\((\w+) (?:\w+ )*(\S+), (?:\w+ )*(\S+), i32 (?:\w+ )*(\d+)\).*"
)
REAL_RELATIONS = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une"
INTEGER_RELATIONS = "eq ne ugt uge ult ule sgt sge slt sle"
RELATIONS = dict([*enumerate(REAL_RELATIONS.split()), *enumerate(INTEGER_RELATIONS.split(), 32)])
CONSTRAINTS = {"i1": "b", "i16": "h", "i32": "r", "float": "f", "double": "d"}

# Private memory becomes plain memory, and what only AMD's backend knows goes.
REWRITES = [
    (r"addrspacecast (?=ptr addrspace\(5\) |ptr \S+ to ptr addrspace\(5\))", "bitcast "),
    (r",? addrspace\(5\)", ""),
    (r'"(?:;[^"]*)?", "=v,0"', '"", "=r,0"'),  # Empty assembly, which pins a value in place.
    (r"amdgpu_kernel", "ptx_kernel"),
    (r'(?m)^(?:target |@llvm\.compiler\.used|  fence ).*| syncscope\("[^"]*"\)', ""),
    (r' "target-(?:cpu|features)"="[^"]*"', ""),
]
PASSES = "internalize,globaldce,ipsccp,cgscc(inline),function(sroa,simplifycfg),globaldce"


def run(*command: str, given: bytes = b"") -> bytes:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def assembly(callee: str, result: str, arguments: list[str]) -> str:
    """What to call in place of an intrinsic."""
    name = re.sub(r"^(llvm\.(amdgcn\.)?|__ockl_get_)|(\.[ifp]\d+)+$", "", callee)
    text = INTRINSICS.get(name, "amdgcn." + name)
    text = text.replace(".T", ".f64" if arguments[:1] == ["double"] else ".f32")
    constraints = [CONSTRAINTS.get(kind, "l") for kind in arguments]
    if result == "void":
        text = text.replace("$1", "$0")
    else:
        constraints.insert(0, "=" + CONSTRAINTS.get(result, "l"))
    return f'asm sideeffect "{text};", "{",".join(constraints)}"('


def compare_and_vote(call: re.Match[str]) -> str:
    name, lanes, comparison, kind, a, b, relation = call.groups()
    ballot = assembly("ballot", lanes, ["i1"])
    return (
        f"  %vote.{name} = {comparison} {RELATIONS[int(relation)]} {kind} {a}, {b}\n"
        f"  %{name} = call {lanes} {ballot}i1 %vote.{name}) convergent"
    )


def retarget(ir: str) -> str:
    ir = COMPARISON.sub(compare_and_vote, ir)
    calls = {}
    heading = rf"(?m)^(?:declare|define) .*?(\w+)(?: addrspace\(\d\))? @({REPLACED})\((.*)\)"
    for result, callee, parameters in re.findall(heading, ir):
        kinds = [parameter.split()[0] for parameter in parameters.split(", ") if parameter]
        calls[callee] = assembly(callee, result, kinds)
    ir = re.sub(rf"(?m)^(  .*)@({REPLACED})\(", lambda call: call[1] + calls[call[2]], ir)
    for node, half in re.findall(r'(?m)^(!\d+) = !{!"exec(\w*)"}', ir):
        text = f"ballot t, 1; shr.u64 $0, t, {32 if half == '_hi' else 0};"
        call = f'asm sideeffect "{text}", "={"r" if half else "l"}"()'
        ir = re.sub(rf"@llvm\.read_register\.i\d+\(metadata {node}\)", call, ir)
    for pattern, replacement in REWRITES:
        ir = re.sub(pattern, replacement, ir)
    return 'target triple = "nvptx64-nvidia-cuda"\n' + ir


def read_kernels(code_object: Path) -> list[dict[str, str]]:
    """What the real code object's notes say of each kernel."""
    notes = run("llvm-readelf-15", "--notes", str(code_object)).decode()
    entries = re.split(r"(?m)^  - ", notes)
    fields = [dict(re.findall(r"(?m)^    \.(\w+): +(\S+)", entry)) for entry in entries]
    return [kernel for kernel in fields if "name" in kernel]


def image(folder: Path) -> str:
    kernels = read_kernels(next(folder.glob("*/output/a.so")))
    ir = run("llvm-dis-15", str(next(folder.glob("*/input/LLVMBitcode.bc"))), "-o", "-").decode()
    public = "-internalize-public-api-list=" + ",".join(kernel["name"] for kernel in kernels)
    bitcode = run("opt-15", "-passes=" + PASSES, public, given=retarget(ir).encode())
    ptx = run("llc-15", "-O1", "-mcpu=sm_70", "-mattr=+ptx70", given=bitcode).decode()
    needs = ""
    for kernel in kernels:
        needs += "{name} {vgpr_count} {private_segment_fixed_size}\n".format_map(kernel)
        bound = rf"\g<0> .maxntid {kernel['max_flat_workgroup_size']}"
        ptx = re.sub(rf"\.entry {kernel['name']}\([^)]*\)", bound, ptx)
    return needs + "\n" + ptx


if __name__ == "__main__":
    print(image(Path(sys.argv[1])))
