// The common part of the runtime's API, so that the host code of a source compiles. That code is never run.
#pragma once

#define LANEWISE_CALL(name) \
  template <class... Arguments> inline LANEWISE_API(Error_t) LANEWISE_API(name)(Arguments&&...) { abort(); }
#if LANEWISE_HIP
#define LANEWISE_API(name) hip##name
#define hipLaunchKernelGGL(kernel, groups, threads, shared_bytes, stream, ...) kernel(__VA_ARGS__)
#define HIP_KERNEL_NAME(...) __VA_ARGS__
typedef struct hipDeviceProp hipDeviceProp_t;
#else
#define LANEWISE_API(name) cuda##name
#endif

typedef enum LANEWISE_API(Error) {
  LANEWISE_API(Success), LANEWISE_API(ErrorInvalidValue), LANEWISE_API(ErrorMemoryAllocation), LANEWISE_API(ErrorNotReady)
} LANEWISE_API(Error_t);
enum LANEWISE_API(MemcpyKind) {
  LANEWISE_API(MemcpyHostToHost), LANEWISE_API(MemcpyHostToDevice), LANEWISE_API(MemcpyDeviceToHost),
  LANEWISE_API(MemcpyDeviceToDevice), LANEWISE_API(MemcpyDefault)
};
enum { LANEWISE_API(StreamDefault), LANEWISE_API(StreamNonBlocking), LANEWISE_API(FuncAttributeMaxDynamicSharedMemorySize) };
typedef struct LANEWISE_API(StreamState)* LANEWISE_API(Stream_t);
typedef struct LANEWISE_API(EventState)* LANEWISE_API(Event_t);
struct LANEWISE_API(DeviceProp) {
  char name[256];
  size_t totalGlobalMem, sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor;
  int major, minor, warpSize, multiProcessorCount, maxThreadsPerBlock, maxThreadsPerMultiProcessor;
  int maxThreadsDim[3], maxGridSize[3];
};

inline const char* LANEWISE_API(GetErrorString)(LANEWISE_API(Error_t)) { abort(); }
inline const char* LANEWISE_API(GetErrorName)(LANEWISE_API(Error_t)) { abort(); }
LANEWISE_CALL(Malloc) LANEWISE_CALL(MallocManaged) LANEWISE_CALL(MallocHost) LANEWISE_CALL(MallocPitch)
LANEWISE_CALL(MallocAsync) LANEWISE_CALL(HostAlloc) LANEWISE_CALL(HostMalloc) LANEWISE_CALL(MemGetInfo)
LANEWISE_CALL(Free) LANEWISE_CALL(FreeHost) LANEWISE_CALL(FreeAsync) LANEWISE_CALL(HostFree)
LANEWISE_CALL(Memcpy) LANEWISE_CALL(MemcpyAsync) LANEWISE_CALL(Memcpy2D) LANEWISE_CALL(MemcpyToSymbol)
LANEWISE_CALL(MemcpyFromSymbol) LANEWISE_CALL(Memset) LANEWISE_CALL(MemsetAsync)
LANEWISE_CALL(GetLastError) LANEWISE_CALL(PeekAtLastError) LANEWISE_CALL(DeviceSynchronize) LANEWISE_CALL(DeviceReset)
LANEWISE_CALL(GetDevice) LANEWISE_CALL(SetDevice) LANEWISE_CALL(GetDeviceCount) LANEWISE_CALL(GetDeviceProperties)
LANEWISE_CALL(StreamCreate) LANEWISE_CALL(StreamCreateWithFlags) LANEWISE_CALL(StreamSynchronize)
LANEWISE_CALL(StreamWaitEvent) LANEWISE_CALL(StreamDestroy)
LANEWISE_CALL(EventCreate) LANEWISE_CALL(EventRecord) LANEWISE_CALL(EventSynchronize) LANEWISE_CALL(EventElapsedTime)
LANEWISE_CALL(EventDestroy) LANEWISE_CALL(FuncSetAttribute) LANEWISE_CALL(LaunchKernel)
LANEWISE_CALL(LaunchCooperativeKernel) LANEWISE_CALL(OccupancyMaxActiveBlocksPerMultiprocessor)
#undef LANEWISE_CALL
#undef LANEWISE_API
