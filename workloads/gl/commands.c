// The workloads of `cargo xtask bench gl`. A step is a frame of commands, which ends with a fence
// and glFlush; two frames are in flight. The harness is in xtask/src/bench/opencl_gl.
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

enum { CANVAS = 512, ITEMS = 64, IN_FLIGHT = 2, MATERIALS = 4, DRAWS_PER_MATERIAL = 5 };

enum style { COVER, SCENE, DISPATCH };

// The times are an H100's.
static const struct workload {
  const char *name;
  enum style style;
  int side, turns;
} WORKLOADS[] = {
    {"empty-draw", COVER, 4, 0},      // 45 ns, bound by the CPU
    {"tiny-draw", COVER, 76, 2},      // about 400 ns
    {"scene", SCENE, CANVAS, 1},      // meshes of many sizes, with state changes between them
    {"short-draw", COVER, 128, 2},    // 1.2 us
    {"long-draw", COVER, CANVAS, 8},  // 20 us
    {"dispatch", DISPATCH, 0, 0},     // 3 us, with its barrier
};

static const char COVER_VERTEX[] =
    "void main() {\n"
    "  gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);\n"
    "}\n";

// A grid of small triangles.
static const char MESH_VERTEX[] =
    "layout(location = 1) uniform vec2 place;\n"
    "void main() {\n"
    "  int triangle = gl_VertexID / 3, corner = gl_VertexID % 3;\n"
    "  vec2 cell = vec2(triangle % 16 + corner % 2, triangle / 16 + corner / 2);\n"
    "  gl_Position = vec4(place + cell / 64, 0, 1);\n"
    "}\n";

static const char FRAGMENT[] =
    "layout(location = 0) uniform int turns;\n"
    "out vec4 color;\n"
    "void main() {\n"
    "  float x = gl_FragCoord.x;\n"
    "  for (int i = 0; i < turns; i++) x = sin(x) + 1;\n"
    "  color = vec4(x / (2 + MATERIAL));\n"
    "}\n";

static const char COMPUTE[] =
    "layout(local_size_x = 64) in;\n"
    "layout(std430, binding = 0) buffer Sums { uint sums[]; };\n"
    "void main() { sums[gl_LocalInvocationIndex] += 1 + gl_LocalInvocationIndex % 7; }\n";

static struct workload workload;
static int commands;
static bool times_itself;
static GLuint programs[MATERIALS];
static struct row *rows[MATERIALS];

static struct frame {
  GLsync fence;
  // Two queries and a row for each command that was timed.
  GLuint *queries;
  struct row **rows;
  int timed;
} frames[IN_FLIGHT];
static unsigned frames_begun;

static struct workload find_workload(const char *name) {
  for (size_t i = 0; i < sizeof WORKLOADS / sizeof *WORKLOADS; i++) {
    if (strcmp(WORKLOADS[i].name, name) == 0) return WORKLOADS[i];
  }
  fail("no workload is called %s", name);
}

static EGLDisplay open_display(void) {
  PFNEGLQUERYDEVICESEXTPROC query_devices = (void *)eglGetProcAddress("eglQueryDevicesEXT");
  EGLDeviceEXT devices[16];
  EGLint count = 0;
  if (query_devices) query_devices(sizeof devices / sizeof *devices, devices, &count);
  for (int i = 0; i < count; i++) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL);
    if (eglInitialize(display, NULL, NULL)) return display;
  }
  fail("there is no EGL device");
}

static void make_context(void) {
  EGLDisplay display = open_display();
  eglBindAPI(EGL_OPENGL_API);
  const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};
  EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
  if (!context || !eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context)) {
    fail("there is no OpenGL 4.3 context: EGL error %#x", eglGetError());
  }
}

static void make_outputs(void) {
  GLuint framebuffer, canvas, vertices, sums;
  glGenFramebuffers(1, &framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glGenRenderbuffers(1, &canvas);
  glBindRenderbuffer(GL_RENDERBUFFER, canvas);
  glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, CANVAS, CANVAS);
  glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, canvas);
  glViewport(0, 0, workload.side, workload.side);
  glGenVertexArrays(1, &vertices);
  glBindVertexArray(vertices);
  glGenBuffers(1, &sums);
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, sums);
  glBufferData(GL_SHADER_STORAGE_BUFFER, sizeof(GLuint[ITEMS]), (GLuint[ITEMS]){0}, GL_STATIC_DRAW);
}

static void attach(int material, GLenum stage, const char *source) {
  char heading[64];
  snprintf(heading, sizeof heading, "#version 430\n#define MATERIAL %d\n", material);
  GLuint shader = glCreateShader(stage);
  glShaderSource(shader, 2, (const char *[]){heading, source}, NULL);
  glCompileShader(shader);
  glAttachShader(programs[material], shader);
}

static void make_program(int material, const char *label) {
  GLuint program = programs[material] = glCreateProgram();
  if (workload.style == DISPATCH) {
    attach(material, GL_COMPUTE_SHADER, COMPUTE);
  } else {
    attach(material, GL_VERTEX_SHADER, workload.style == SCENE ? MESH_VERTEX : COVER_VERTEX);
    attach(material, GL_FRAGMENT_SHADER, FRAGMENT);
  }
  glLinkProgram(program);
  GLint linked;
  glGetProgramiv(program, GL_LINK_STATUS, &linked);
  if (!linked) {
    char log[1024];
    glGetProgramInfoLog(program, sizeof log, NULL, log);
    fail("%s does not link: %s", label, log);
  }
  glObjectLabel(GL_PROGRAM, program, -1, label);
  glUseProgram(program);
  if (workload.style != DISPATCH) glUniform1i(0, workload.turns);
  rows[material] = add_row(label);
}

const char *set_up(const struct settings *settings) {
  workload = find_workload(settings->workload);
  commands = settings->commands ? settings->commands : 1000;
  times_itself = settings->time_one_in;
  make_context();
  make_outputs();
  if (workload.style == SCENE) {
    static const char *LABELS[MATERIALS] = {"stone", "wood", "glass", "metal"};
    for (int i = 0; i < MATERIALS; i++) make_program(i, LABELS[i]);
  } else {
    make_program(0, workload.name);
  }
  for (int i = 0; i < IN_FLIGHT && times_itself; i++) {
    frames[i].queries = calloc(2 * commands, sizeof *frames[i].queries);
    frames[i].rows = calloc(commands, sizeof *frames[i].rows);
    glGenQueries(2 * commands, frames[i].queries);
  }
  return (const char *)glGetString(GL_RENDERER);
}

static void retire(struct frame *frame) {
  if (!frame->fence) return;
  if (glClientWaitSync(frame->fence, 0, UINT64_MAX) == GL_WAIT_FAILED) fail("a wait failed");
  glDeleteSync(frame->fence);
  for (int i = 0; i < frame->timed; i++) {
    GLuint64 start, end;
    glGetQueryObjectui64v(frame->queries[2 * i], GL_QUERY_RESULT, &start);
    glGetQueryObjectui64v(frame->queries[2 * i + 1], GL_QUERY_RESULT, &end);
    add_reading(frame->rows[i], end - start);
  }
  frame->fence = NULL;
  frame->timed = 0;
}

static void submit(struct frame *frame, struct row *row, GLsizei vertices) {
  // A call for each command would be a good part of an empty draw's time.
  bool timed = times_itself && should_time();
  if (timed) glQueryCounter(frame->queries[2 * frame->timed], GL_TIMESTAMP);
  if (workload.style == DISPATCH) {
    glDispatchCompute(1, 1, 1);
  } else {
    glDrawArrays(GL_TRIANGLES, 0, vertices);
  }
  if (timed) {
    glQueryCounter(frame->queries[2 * frame->timed + 1], GL_TIMESTAMP);
    frame->rows[frame->timed++] = row;
  }
  if (workload.style == DISPATCH) glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
  row->count++;
}

// The same in every frame: 2 to 383 triangles, evenly spread over the powers of two.
static void submit_mesh(struct frame *frame, unsigned index) {
  int material = index / DRAWS_PER_MATERIAL % MATERIALS;
  if (index % DRAWS_PER_MATERIAL == 0) glUseProgram(programs[material]);
  uint32_t bits = (index + 1) * 2654435761u;
  glUniform2f(1, (bits & 255) / 150.0f - 1, (bits >> 8 & 255) / 160.0f - 1);
  int least = 2 << (bits >> 29);
  submit(frame, rows[material], 3 * (least + (bits >> 16) % (least / 2)));
}

void step(void) {
  // Not in the set-up, or the wait for the first turn would count as idle time.
  if (frames_begun == 0) glClear(GL_COLOR_BUFFER_BIT);
  struct frame *frame = &frames[frames_begun++ % IN_FLIGHT];
  retire(frame);
  for (int i = 0; i < commands; i++) {
    if (workload.style == SCENE) {
      submit_mesh(frame, i);
    } else {
      submit(frame, rows[0], 3);
    }
  }
  frame->fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  glFlush();
}

void drain(void) {
  for (int i = 0; i < IN_FLIGHT; i++) retire(&frames[(frames_begun + i) % IN_FLIGHT]);
}

uint64_t checksum(uint64_t steps) {
  static GLuint output[CANVAS * CANVAS];
  glUseProgram(0);
  if (workload.style == DISPATCH) {
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, sizeof(GLuint[ITEMS]), output);
  } else {
    glReadPixels(0, 0, CANVAS, CANVAS, GL_RGBA, GL_UNSIGNED_BYTE, output);
  }
  GLenum error = glGetError();
  if (error) fail("OpenGL error %#x", error);
  return workload.style == DISPATCH ? hash_per_step(output, ITEMS, steps)
                                    : hash(output, sizeof output);
}
