// One launch outside any range, and then 10 steps of 10 launches.

#ifndef HIP
#include <nvtx3/nvToolsExtPayload.h>
#endif

// As PyTorch and NVIDIA's libraries do, with a domain and a registered string.
static void backward(void) {
#ifdef HIP
    PUSH("backward");
    launch(3);
    POP();
#else
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t range = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    range.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    range.message.registered = nvtxDomainRegisterStringW(domain, L"backward");
    nvtxDomainRangePushEx(domain, &range);
    launch(3);
    // NCCL ends its ranges in the second way.
    static int calls;
    calls++ % 2 ? nvtxDomainRangePop(domain) : nvtxRangePopPayload(domain, NULL, 0);
#endif
}

int main(void) {
    start();
    launch(1);
    for (int step = 0; step < 10; step++) {
        printf("%d ", PUSH("step"));
        launch(1);
        PUSH("forward");
        launch(2);
        printf("%d\n", POP());
        backward();
        long id = START("optimize");
        launch(4);
        END(id);
        POP();
        if (step % 2) MARK("two steps");
    }
    finish();
    return 0;
}
