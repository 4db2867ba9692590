// bench::Kernel in OpenCL C 1.1. The host defines the capitals to suit the device: a GPU gets many work-items
// with short vectors, and a CPU gets groups of one work-item that walks a long stretch with wide ones.

#pragma OPENCL FP_CONTRACT ON

// The first of a work-item's accesses. The rest follow a group's width apart.
#define FIRST_ACCESS(accesses) ((uint)get_group_id(0) * GROUP * (accesses) + (uint)get_local_id(0))

#ifdef REAL

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

kernel void multiply_add(global const REALS* source, global REALS* target, uint steps, REAL factor, REAL addend) {
  const uint first = FIRST_ACCESS(CHAINS);
  REALS x[CHAINS];
#pragma unroll
  for (uint chain = 0; chain < CHAINS; ++chain) x[chain] = source[first + chain * GROUP];
#pragma unroll 1
  for (uint round = steps * (FMA_STEP / UNROLLED); round != 0; --round) {
#pragma unroll
    for (uint i = 0; i < UNROLLED; ++i) {
#pragma unroll
      for (uint chain = 0; chain < CHAINS; ++chain) x[chain] = x[chain] * factor + addend;
    }
  }
#pragma unroll
  for (uint chain = 0; chain < CHAINS; ++chain) target[first + chain * GROUP] = x[chain];
}

#else

#if WIDTH == 16
typedef uint16 Words;
#define LANE_NUMBERS (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define FOLD_TO_FOUR(v) (v.lo.lo + v.lo.hi + v.hi.lo + v.hi.hi)
#define ALL_BUT_FIRST(v) v.s12345678, v.s9abc, v.sdef
#else
typedef uint4 Words;
#define LANE_NUMBERS (uint4)(0, 1, 2, 3)
#define FOLD_TO_FOUR(v) v
#define ALL_BUT_FIRST(v) v.s123
#endif

// pattern_hash of bench/pattern.hpp, from its `x` on.
#define MIX(x) ((x ^ (x >> 15)) * x)
#define HASH(x) (MIX(x) ^ (MIX(x) >> 16))

kernel void read_words(global const Words* restrict source, volatile global uint* sums) {
  local uint group_sum;
  source += FIRST_ACCESS(READ_ACCESSES);
  Words sum = 0;
#pragma unroll 8
  for (uint i = 0; i < READ_ACCESSES; ++i) sum += source[i * GROUP];
  const uint4 four = FOLD_TO_FOUR(sum);

  if (get_local_id(0) == 0) group_sum = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&group_sum, four.x + four.y + four.z + four.w);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) atomic_add(sums + get_group_id(0) % SUM_SLOTS, group_sum);
}

kernel void write_words(global Words* target, uint seed) {
  for (uint i = 0; i < WRITE_ACCESSES; ++i) {
    const uint at = FIRST_ACCESS(WRITE_ACCESSES) + i * GROUP;
    const Words x = (at * WIDTH + LANE_NUMBERS) * PATTERN_STEP + (seed | 1);
    const Words hashes = HASH(x);
    const uint after = x.s0 + WIDTH * PATTERN_STEP;
    target[at] = (Words)(ALL_BUT_FIRST(hashes), HASH(after)) - hashes;
  }
}

kernel void copy_words(global const Words* restrict source, global Words* restrict target) {
  const uint first = FIRST_ACCESS(WRITE_ACCESSES);
  for (uint i = 0; i < WRITE_ACCESSES; ++i) target[first + i * GROUP] = source[first + i * GROUP];
}

kernel void count_launch(global uint* counter) { ++*counter; }

#endif
