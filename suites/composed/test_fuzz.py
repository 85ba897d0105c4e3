"""A fixed sample of the fuzzer's programs, on fixed inputs: the same whatever the seed, so that the gate sees them."""

from lanewise.cases import cases
from lanewise.kernels.fuzz.generate import Flavour, generate
from lanewise.kernels.fuzz.kernel import ProgramKernel

# How many the standard tier has, by what each costs to compile. The full tier has four times as many.
SAMPLE = {
    Flavour("cuda", 32): 256,
    **{Flavour("hip", size): 64 for size in (32, 64)},
    **{Flavour("opencl", size): 32 for size in (8, 16, 32)},
}

# Likewise of the programs with control flow, arrays and parameters. Those in PTX are an asm block in a CUDA kernel.
STRUCTURED_SAMPLE = {flavour: 64 if flavour.dialect == "cuda" else 16 for flavour in SAMPLE} | {Flavour("ptx", 32): 64}


@cases(
    lambda flavour, number: ProgramKernel(generate(flavour, f"sample {number}", released=True), flavour.dialect),
    points=[{"flavour": flavour, "number": number} for flavour, count in SAMPLE.items() for number in range(4 * count)],
    smoke=lambda case: case.number < 2,
    standard=lambda case: case.number < SAMPLE[case.flavour],
)
def test_program(device, case):
    case.kernel.check(device, f"sample {case.number}")


def structured(flavour, number):
    program = generate(flavour, f"structured sample {number}", released=False)
    return ProgramKernel(program, "cuda" if program.is_ptx else flavour.dialect, cost=2 if program.is_ptx else 4)


@cases(
    structured,
    points=[
        {"flavour": flavour, "number": number}
        for flavour, count in STRUCTURED_SAMPLE.items()
        for number in range(4 * count)
    ],
    smoke=lambda case: case.number == 0,
    standard=lambda case: case.number < STRUCTURED_SAMPLE[case.flavour],
)
def test_structured_program(device, case):
    case.kernel.check(device, f"structured sample {case.number}")
