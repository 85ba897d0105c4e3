// C++ has its contents built in.
