// Stands in for CUPTI on the simulated driver, for kernels only. FAULT spoils every tenth record.
#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

enum { NONE, TIMESTAMPS, DROPS, STRAYS, HOLDS, TAKEN };
typedef CUpti_ActivityKernel10 Record;

void simulatorObserve(void *called, void *ran);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_CallbackFunc callback;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint8_t *buffer;
static size_t size, filled, dropped;
static _Atomic uint32_t calls, kernels, enabled;

static CUpti_TimestampCallbackFunc own_clock;

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
    own_clock = clock;
    return 0;
}

CUptiResult cuptiGetTimestamp(uint64_t *ns) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *ns = own_clock ? own_clock() : now.tv_sec * 1000000000ull + now.tv_nsec;
    return 0;
}

static void deliver(void) {
    if (buffer) complete(0, 0, buffer, size, filled);
    buffer = 0, filled = 0;
}

static void add(Record record) {
    if (filled + sizeof record > size) deliver();
    if (!buffer) request(&buffer, &size, &(size_t){0});
    memcpy(buffer + filled, &record, sizeof record);
    filled += sizeof record;
}

static uint32_t called(void) {
    CUpti_CallbackData data = {.correlationId = ++calls};
    CUpti_CallbackFunc subscriber = callback;
    if (subscriber) subscriber(0, CUPTI_CB_DOMAIN_DRIVER_API, 1, &data);
    return data.correlationId;
}

static void ran(uint32_t call, char *name, CUDA_KERNEL_NODE_PARAMS *at, uint64_t ago, uint64_t ns) {
    static _Thread_local char *kept;
    if (!enabled) return;
    if (!kept || strcmp(kept, name)) kept = strdup(name);
    Record record = {
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .correlationId = call, .name = kept,
        .gridX = at->gridDimX, .gridY = 1, .gridZ = 1,
        .blockX = at->blockDimX, .blockY = 1, .blockZ = 1,
    };
    uint64_t now;
    cuptiGetTimestamp(&now);
    record.end = now - ago, record.start = record.end - ns;
    int faulty = ++kernels % 10 == 0;
    if (faulty && FAULT == TIMESTAMPS) {
        if (kernels % 30 == 0) record.start = 0;
        if (kernels % 30 == 10) record.start = record.end + ns;
        if (kernels % 30 == 20) record.end += 3600000000000;
    }
    pthread_mutex_lock(&lock);
    if (faulty && FAULT == DROPS) {
        dropped++;
    } else {
        add(record);
    }
    // As for a kernel that the driver launches by itself.
    record.correlationId = 0;
    if (faulty && FAULT == STRAYS) add(record);
    pthread_mutex_unlock(&lock);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc new, void *data) {
    if (callback || FAULT == TAKEN) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    callback = new;
    simulatorObserve(called, ran);
    return 0;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) { return callback = 0, 0; }
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return enabled = 1, 0; }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return enabled = 0, 0; }

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc first,
                                           CUpti_BuffersCallbackCompleteFunc second) {
    request = first, complete = second;
    return 0;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    pthread_mutex_lock(&lock);
    deliver();
    if (FAULT == HOLDS) request(&buffer, &size, &(size_t){0}), memset(buffer, 1, size);
    return pthread_mutex_unlock(&lock);
}

// A buffer that has been freed is unmapped, or has the allocator's words at its start.
__attribute__((destructor)) static void use_what_is_held(void) {
    pthread_mutex_lock(&lock);
    if (FAULT == HOLDS && buffer && memchr(buffer, 0, size)) __builtin_trap();
    pthread_mutex_unlock(&lock);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t bytes, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(Record) : records;
    *record = (CUpti_Activity *)next;
    return next < records + bytes ? 0 : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    pthread_mutex_lock(&lock);
    *count = dropped, dropped = 0;
    return pthread_mutex_unlock(&lock);
}
