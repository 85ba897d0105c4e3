// Empty. clang includes this header of cuRAND's in every CUDA source, and CUDA's wheels come without cuRAND.
