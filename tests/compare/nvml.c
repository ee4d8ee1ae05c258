// A stand-in for NVML. Its second GPU is the simulated driver's first, and is held at its power cap
// while a file named `capped` exists. It makes a file `opened`, and removes `waiting` once it is read.
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum { IDLE = 1, POWER_CAP = 4 };

static int touch(const char *name) { return close(creat(name, 0600)); }
static int is_capped(void) { return access("capped", F_OK) == 0; }

int nvmlInit_v2(void) { return touch("opened"); }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = 2, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t *gpu) { return *gpu = index + 1, 0; }

int nvmlDeviceGetUUID(uintptr_t gpu, char *text, unsigned room) {
    strncpy(text, gpu == 2 ? "GPU-01010101-0101-0101-0101-010101010101" : "GPU-other", room);
    return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(uintptr_t gpu, uint64_t *reasons) {
    return *reasons = gpu == 1 ? IDLE : is_capped() ? POWER_CAP : 0, 0;
}

int nvmlDeviceGetClockInfo(uintptr_t gpu, int clock, unsigned *mhz) {
    return *mhz = clock != 0 ? 2619 : is_capped() ? 1500 : 1980, 0;
}

// The last of the fields is what is used. Six calls span a whole round of readings and its saving.
int nvmlDeviceGetMemoryInfo_v2(uintptr_t gpu, uint64_t fields[5]) {
    static int calls;
    fields[4] = gpu * 1000000000;
    if (access("waiting", F_OK) == 0 && ++calls % 6 == 0) unlink("waiting");
    return 0;
}
