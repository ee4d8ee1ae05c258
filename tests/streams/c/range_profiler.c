// Stands in for CUPTI's range profiler and its host library on the simulated driver, with the
// habits that the real one showed on an H100. Enabling gives the status REFUSAL.
#include <cuda.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <nvperf_host.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALL(name, type) CUptiResult cupti##name(CUpti_##type##_Params *p)
#define HOST(name) CALL(ProfilerHost##name, Profiler_Host_##name)
#define RANGE(name) CALL(RangeProfiler##name, RangeProfiler_##name)
#define NVPW(name) NVPA_Status NVPW_##name(NVPW_##name##_Params *p)
#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"

void simulatorObserve(void *called, void *ran);

// Each group takes a pass. A kernel's value is a sum of these multiples.
static const struct {
    const char *stem, *ending;
    int group;
    double per_kernel, per_thread, per_ns;
} metrics[] = {
    {"smsp__threads_launched", ".sum", 0, .per_thread = 1},
    {"smsp__inst_executed", ".sum", 1, .per_ns = 1},
    {"dram__bytes_read", ".sum", 2, .per_thread = 4},
    {"l1tex__t_sector_hit_rate", ".pct", 2, .per_kernel = 25},
    {"gpu__compute_memory_throughput", OF_PEAK, 2, .per_ns = 0.01},
    {"sm__issue_active", OF_PEAK, 0, .per_kernel = 5},
    {"sm__pipe_alu_cycles_active", OF_PEAK, 0},
    {"sm__pipe_fma_cycles_active", OF_PEAK, 0, .per_thread = 1. / 64},
    {"sm__pipe_fp64_cycles_active", OF_PEAK, 1},
    {"sm__pipe_tensor_cycles_active", OF_PEAK, 1},
    {"sm__inst_executed_pipe_xu", OF_PEAK, 1},
    {"sm__cycles_active", OF_PEAK, 2, .per_kernel = 95},
    {"smsp__warps_launched", ".sum", 0, .per_thread = 1. / 32},
    {"sm__warps_active", ".sum.peak_sustained", 2, .per_kernel = 16},
};
enum { METRICS = sizeof metrics / sizeof *metrics };

// The first two are sets of bits. This is also the host object.
typedef struct { unsigned metrics, groups, knows_device; } Config;
typedef struct { double sum[METRICS], weight[METRICS]; } Range;
typedef struct { size_t room, count, is_from_gpu; Range ranges[]; } Image;

static struct {
    Config config;
    Image *image;
    size_t pass, most_ranges, count;
    int is_enabled, is_automatic, is_running, is_pushed;
} now;
static _Atomic int unfinished;

// By its whole name or its stem.
static int find(const char *name) {
    for (int at = 0; at < METRICS; at++) {
        size_t length = strlen(metrics[at].stem);
        if (strncmp(name, metrics[at].stem, length)) continue;
        if (!name[length] || !strcmp(name + length, metrics[at].ending)) return at;
    }
    return -1;
}

static size_t passes(unsigned groups) { return __builtin_popcount(groups); }

static size_t room(void) {
    return now.most_ranges < now.image->room ? now.most_ranges : now.image->room;
}

// Gives the launch's range, from 1.
static uint32_t called(void) {
    if (!now.is_running || !(now.is_automatic || now.is_pushed)) return 0;
    now.count += now.is_automatic;
    if (now.count > room()) return 0;
    unfinished++;
    return now.count;
}

static void ran(uint32_t call, char *name, CUDA_KERNEL_NODE_PARAMS *at, uint64_t ago, uint64_t ns) {
    if (!call) return;
    Range *range = &now.image->ranges[call - 1];
    for (int m = 0; m < METRICS; m++) {
        size_t pass = passes(now.config.groups & ((1 << metrics[m].group) - 1));
        if (pass != now.pass || !(now.config.metrics >> m & 1)) continue;
        range->sum[m] += metrics[m].per_kernel + metrics[m].per_ns * ns +
                         metrics[m].per_thread * at->gridDimX * at->blockDimX;
        range->weight[m] = 1;
    }
    unfinished--;
}

CALL(ProfilerInitialize, Profiler_Initialize) { return 0; }
CALL(DeviceGetChipName, Device_GetChipName) { return p->pChipName = "GH100", 0; }

HOST(Initialize) { return p->pHostObject = calloc(1, sizeof(Config)), 0; }
HOST(Deinitialize) { return free(p->pHostObject), 0; }
HOST(GetConfigImageSize) { return p->configImageSize = sizeof(Config), 0; }
HOST(GetConfigImage) { return memcpy(p->pConfigImage, p->pHostObject, sizeof(Config)), 0; }
HOST(GetNumOfPasses) { return p->numOfPasses = passes(((Config *)p->pConfigImage)->groups), 0; }

HOST(GetMetricProperties) {
    p->metricType = CUPTI_METRIC_TYPE_COUNTER;
    return find(p->pMetricName) < 0 ? CUPTI_ERROR_INVALID_METRIC_NAME : 0;
}

HOST(GetSubMetrics) {
    p->ppSubMetrics = (const char **)&metrics[find(p->pMetricName)].ending;
    return p->numOfSubmetrics = 1, 0;
}

HOST(ConfigAddMetrics) {
    Config *config = (Config *)p->pHostObject;
    for (size_t at = 0; at < p->numMetrics; at++) {
        int m = find(p->ppMetricNames[at]);
        if (m < 0) return CUPTI_ERROR_INVALID_METRIC_NAME;
        config->metrics |= 1 << m, config->groups |= 1 << metrics[m].group;
    }
    return 0;
}

// A metric whose pass the image lacks is 0 / 0, which is NaN.
HOST(EvaluateToGpuValues) {
    const Image *image = (const Image *)p->pCounterDataImage;
    if (p->rangeIndex >= image->count) return CUPTI_ERROR_INVALID_PARAMETER;
    const Range *range = &image->ranges[p->rangeIndex];
    // The real one gives no value until it has seen an image of a pass.
    unsigned knows_device = ((Config *)p->pHostObject)->knows_device |= image->is_from_gpu;
    for (size_t at = 0; at < p->numMetrics; at++) {
        int m = find(p->ppMetricNames[at]);
        p->pMetricValues[at] = knows_device ? range->sum[m] / range->weight[m] : __builtin_nan("");
    }
    return 0;
}

RANGE(Enable) {
    if (REFUSAL || now.is_enabled) return REFUSAL ? REFUSAL : CUPTI_ERROR_HARDWARE_BUSY;
    simulatorObserve(called, ran);
    p->pRangeProfilerObject = (void *)&now;
    return now.is_enabled = 1, 0;
}

RANGE(Disable) { return memset(&now, 0, sizeof now), 0; }

// The real one makes images only of the size that it last gave.
static size_t last_size;

RANGE(GetCounterDataSize) {
    return p->counterDataSize = last_size = sizeof(Image) + p->maxNumOfRanges * sizeof(Range), 0;
}

CALL(RangeProfilerCounterDataImageInitialize, RangeProfiler_CounterDataImage_Initialize) {
    if (p->counterDataSize != last_size) return CUPTI_ERROR_UNKNOWN;
    Image *image = memset(p->pCounterData, 0, p->counterDataSize);
    return image->room = (p->counterDataSize - sizeof(Image)) / sizeof(Range), 0;
}

RANGE(SetConfig) {
    if (!now.is_enabled || now.is_running) return CUPTI_ERROR_INVALID_OPERATION;
    // Only the first call after enabling chooses these.
    if (!now.image) now.pass = p->passIndex, now.most_ranges = p->maxRangesPerPass;
    now.config = *(Config *)p->pConfig, now.image = (Image *)p->pCounterDataImage;
    return now.is_automatic = p->range == CUPTI_AutoRange, 0;
}

RANGE(Start) { return now.count = 0, now.is_running = 1, 0; }
RANGE(PushRange) { return now.count++, now.is_pushed = 1, 0; }
RANGE(PopRange) { return now.is_pushed = 0, 0; }

RANGE(Stop) {
    now.is_running = 0;
    while (unfinished > 0) usleep(50);
    return p->passIndex = now.pass = (now.pass + 1) % passes(now.config.groups), 0;
}

// Adds a byte for each range to a file, for the tests.
RANGE(DecodeData) {
    now.image->count = now.count < room() ? now.count : room();
    now.image->is_from_gpu = 1;
    p->numOfRangeDropped = now.count - now.image->count;
    char path[4096];
    snprintf(path, sizeof path, "%s/ranges", getenv("GPUTIME_TEST_TRUTH"));
    FILE *file = fopen(path, "a");
    fprintf(file, "%*s", (int)now.count, "");
    return fclose(file);
}

RANGE(GetCounterDataInfo) { return p->numTotalRanges = ((Image *)p->pCounterDataImage)->count, 0; }

NVPW(InitializeHost) { return 0; }
NVPW(CounterDataCombiner_Create) { return p->pCounterDataCombiner = (void *)p->pCounterDataDst, 0; }
NVPW(CounterDataCombiner_Destroy) { return 0; }

NVPW(CounterDataCombiner_CreateRange) {
    return p->rangeIndexDst = ((Image *)p->pCounterDataCombiner)->count++, 0;
}

// What is added more than once is averaged.
NVPW(CounterDataCombiner_AccumulateIntoRange) {
    Range *to = &((Image *)p->pCounterDataCombiner)->ranges[p->rangeIndexDst];
    const Range *from = &((const Image *)p->pCounterDataSrc)->ranges[p->rangeIndexSrc];
    for (int m = 0; m < METRICS; m++) {
        to->sum[m] = to->sum[m] * p->dstMultiplier + from->sum[m] * p->srcMultiplier;
        to->weight[m] = to->weight[m] * p->dstMultiplier + from->weight[m] * p->srcMultiplier;
    }
    return 0;
}
