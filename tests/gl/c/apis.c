// Uses OpenGL, OpenCL and Vulkan in turn, and waits for each.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <vulkan/vulkan.h>

static cl_command_queue cl_queue;
static cl_kernel kernel;
static VkQueue vk_queue;
static VkCommandBuffer commands;

static void start_opencl(void) {
    const char *source = "kernel void idle() {}";
    cl_platform_id platform;
    cl_device_id device;
    NEED(!clGetPlatformIDs(1, &platform, 0));
    NEED(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0));
    cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
    cl_program built = clCreateProgramWithSource(context, 1, &source, 0, 0);
    CHECK(!clBuildProgram(built, 0, 0, 0, 0, 0));
    CHECK(kernel = clCreateKernel(built, "idle", 0));
    CHECK(cl_queue = clCreateCommandQueueWithProperties(context, device, 0, 0));
}

static VkDevice open_device(void) {
    VkInstance instance;
    VkPhysicalDevice gpu;
    VkDevice device;
    VkInstanceCreateInfo plain = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    NEED(!vkCreateInstance(&plain, 0, &instance));
    NEED(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu) >= 0);
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue};
    CHECK(!vkCreateDevice(gpu, &info, 0, &device));
    vkGetDeviceQueue(device, 0, 0, &vk_queue);
    return device;
}

static void start_vulkan(void) {
    const uint32_t code[] = EMPTY_SPIRV(1);
    VkDevice device = open_device();
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
    VkShaderModuleCreateInfo module = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                       .codeSize = sizeof code, .pCode = code};
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandBufferCount = 1};
    VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VkPipeline pipeline;
    CHECK(!vkCreateShaderModule(device, &module, 0, &info.stage.module));
    CHECK(!vkCreatePipelineLayout(device, &layout, 0, &info.layout));
    CHECK(!vkCreateComputePipelines(device, 0, 1, &info, 0, &pipeline));
    CHECK(!vkCreateCommandPool(device, &pool, 0, &one.commandPool));
    CHECK(!vkAllocateCommandBuffers(device, &one, &commands));
    CHECK(!vkBeginCommandBuffer(commands, &begin));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdDispatch(commands, 1, 1, 1);
    CHECK(!vkEndCommandBuffer(commands));
}

int main(void) {
    // Longer than any error in placing a GPU's clock on the host's.
    const int pause_us = 20000;
    start(CORE, 0);
    glUseProgram(program("plain", 0));
    glFinish();
    start_opencl();
    start_vulkan();
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                           .pCommandBuffers = &commands};
    for (int turn = 0; turn < 4; turn++) {
        draw(1);
        show();
        usleep(pause_us);
        CHECK(!clEnqueueNDRangeKernel(cl_queue, kernel, 1, 0, &(size_t){1}, 0, 0, 0, 0));
        CHECK(!clFinish(cl_queue));
        usleep(pause_us);
        CHECK(!vkQueueSubmit(vk_queue, 1, &submit, 0) && !vkQueueWaitIdle(vk_queue));
        usleep(pause_us);
    }
    return 0;
}
