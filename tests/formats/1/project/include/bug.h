#ifdef BUG
#define WRONG 1
#else
#define WRONG 0
#endif
