// A compute shader that does nothing, for OpenGL and for Vulkan.
#define EMPTY_SPIRV(width) { \
    0x07230203, 0x00010000, 0, 5, 0,   /* the header */ \
    0x00020011, 1,                     /* OpCapability Shader */ \
    0x0003000e, 0, 1,                  /* OpMemoryModel Logical GLSL450 */ \
    0x0005000f, 5, 1, 0x6e69616d, 0,   /* OpEntryPoint GLCompute %1 "main" */ \
    0x00060010, 1, 17, width, 1, 1,    /* OpExecutionMode %1 LocalSize */ \
    0x00020013, 2,                     /* %2 = OpTypeVoid */ \
    0x00030021, 3, 2,                  /* %3 = OpTypeFunction %2 */ \
    0x00050036, 2, 1, 0, 3,            /* %1 = OpFunction %2 None %3 */ \
    0x000200f8, 4,                     /* %4 = OpLabel */ \
    0x000100fd, 0x00010038,            /* OpReturn, OpFunctionEnd */ \
}
