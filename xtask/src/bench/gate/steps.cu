// Steps of large and small kernels, bound by arithmetic, memory and atomics.
//
//     steps ROUNDS
//
// The time of `iterate`, which is about half of the whole, follows ROUNDS.

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

constexpr unsigned kBlock = 256;
constexpr unsigned kSmall = 1 << 14;
constexpr unsigned kLarge = 1 << 23;
constexpr unsigned kBins = 1024;
constexpr int kSteps = 600;

__device__ unsigned Index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void iterate(unsigned* values, int rounds) {
  unsigned value = values[Index()] + Index();
  for (int round = 0; round < rounds; ++round) value = (value ^ value >> 15) * 0x2c1b3c6du + 1;
  values[Index()] = value;
}

__global__ void smooth(const unsigned* source, unsigned* target) {
  unsigned at = Index();
  target[at] = source[(at - 1) % kLarge] + 3 * source[at] + source[(at + 1) % kLarge];
}

__global__ void tally(const unsigned* values, unsigned* bins) {
  atomicAdd(&bins[values[Index()] % kBins], 1);
}

__global__ void spread(const unsigned* bins, unsigned* values) {
  values[Index()] += bins[Index() % kBins];
}

int main(int count, char** words) {
  if (count != 2) return fputs("usage: steps ROUNDS\n", stderr), 2;
  unsigned *state, *scratch, *bins;
  for (unsigned** buffer : {&state, &scratch, &bins}) {
    cudaMalloc(buffer, kLarge * sizeof(unsigned));
    cudaMemset(*buffer, 1, kLarge * sizeof(unsigned));
  }
  for (int step = 0; step < kSteps; ++step) {
    iterate<<<kLarge / 32 / kBlock, kBlock>>>(state, atoi(words[1]));
    smooth<<<kLarge / kBlock, kBlock>>>(state, scratch);
    for (int repeat = 0; repeat < 4; ++repeat) {
      tally<<<kSmall / kBlock, kBlock>>>(scratch, bins);
      spread<<<kSmall / kBlock, kBlock>>>(bins, scratch);
    }
    smooth<<<kLarge / kBlock, kBlock>>>(scratch, state);
    cudaMemcpyAsync(scratch, state, kLarge * sizeof(unsigned), cudaMemcpyDeviceToDevice);
  }
  cudaError_t error = cudaDeviceSynchronize();
  if (error != cudaSuccess) fprintf(stderr, "steps: %s\n", cudaGetErrorString(error));
  return error != cudaSuccess;
}
