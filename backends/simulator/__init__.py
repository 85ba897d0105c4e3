"""An interpreter of AMD machine code. It reads LLVM's disassembly, and takes meanings from AMD's ISA guides."""
