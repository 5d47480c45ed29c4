/* The common parts of the runtime's API, under CUDA's names and HIP's.
 *
 * Host code is read only for the templates that it instantiates, so a function takes any arguments. */

#define __CALL(api, name) template <class... Arguments> api##Error_t api##name(Arguments&&...);
#define __RUNTIME(api, Properties)                                                                 \
    typedef enum api##Error { api##Success, api##ErrorInvalidValue, api##ErrorMemoryAllocation } api##Error_t; \
    enum api##MemcpyKind {                                                                         \
        api##MemcpyHostToHost, api##MemcpyHostToDevice, api##MemcpyDeviceToHost,                   \
        api##MemcpyDeviceToDevice, api##MemcpyDefault                                              \
    };                                                                                             \
    typedef struct CUstream_st* api##Stream_t;                                                     \
    typedef struct CUevent_st* api##Event_t;                                                       \
    typedef unsigned long long api##TextureObject_t, api##SurfaceObject_t;                         \
    struct api##PitchedPtr { void* ptr; size_t pitch, xsize, ysize; };                             \
    struct api##Extent { size_t width, height, depth; };                                           \
    struct Properties {                                                                            \
        char name[256];                                                                            \
        size_t totalGlobalMem, sharedMemPerBlock, sharedMemPerMultiprocessor, totalConstMem;       \
        int major, minor, warpSize, multiProcessorCount, clockRate, regsPerBlock, l2CacheSize;     \
        int maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];     \
    };                                                                                             \
    const char* api##GetErrorString(api##Error_t);                                                 \
    const char* api##GetErrorName(api##Error_t);                                                   \
    __CALL(api, Malloc) __CALL(api, MallocManaged) __CALL(api, MallocHost) __CALL(api, MallocPitch) \
    __CALL(api, Free) __CALL(api, FreeHost) __CALL(api, Memset) __CALL(api, MemsetAsync)           \
    __CALL(api, Memcpy) __CALL(api, MemcpyAsync) __CALL(api, Memcpy2D) __CALL(api, MemcpyToSymbol) \
    __CALL(api, MemcpyFromSymbol) __CALL(api, GetLastError) __CALL(api, PeekAtLastError)           \
    __CALL(api, GetDevice) __CALL(api, SetDevice) __CALL(api, GetDeviceCount)                      \
    __CALL(api, GetDeviceProperties) __CALL(api, DeviceSynchronize) __CALL(api, DeviceReset)       \
    __CALL(api, StreamCreate) __CALL(api, StreamSynchronize) __CALL(api, StreamDestroy)            \
    __CALL(api, EventCreate) __CALL(api, EventRecord) __CALL(api, EventSynchronize)                \
    __CALL(api, EventElapsedTime) __CALL(api, EventDestroy) __CALL(api, LaunchKernel)              \
    __CALL(api, LaunchCooperativeKernel)
__RUNTIME(cuda, cudaDeviceProp) __RUNTIME(hip, hipDeviceProp_t)
#undef __RUNTIME
#undef __CALL

/* Clang turns `<<<...>>>` into a call of one of these, by the version of the toolkit. */
extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
extern "C" int __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);
