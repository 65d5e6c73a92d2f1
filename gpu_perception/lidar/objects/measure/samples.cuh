// A sample of each object's points: the counterpart of samples.py.
#include "lidar/objects/job.cuh"

// Each voxel draws a lot, which names a place. The highest lot wins it, with the voxel's last point.
DEVICE void enter_draw(const Job& job, int object, int point, float3 p) {
  const float scale = VOXELS / fmaxf(job.subjects[object].length, SHORTEST), offset = (job.seed >> 16) / 65536.f;
  const float coordinates[] = {p.x, p.y, p.z};
  u32 lot = job.seed;
  for (float value : coordinates) lot = scramble(lot + int(floorf(value * scale + offset)));
  u64& winner = job.winners[object * SAMPLES + lot % SAMPLES];
  const u64 key = pack_key(lot, point + 1);
  if (key > winner) atomicMax(&winner, key);
}

// Copies the winners into this frame's samples.
KERNEL collect_samples(const Job& __restrict__ job, Counters& counters) {
  const int places = job.now.count * SAMPLES;
  for (int i : each_thread(places)) {
    const int point = int(key_minor(job.winners[i])) - 1;
    const float3 p = point == NONE ? float3{NOT_A_NUMBER, NOT_A_NUMBER, NOT_A_NUMBER} : read_point(job, point);
    job.now.samples[i] = p.x, job.now.samples[places + i] = p.y, job.now.samples[2 * places + i] = p.z;
  }
}

// Around this frame's sensor. It does not exist if the place is empty, or the object is NONE.
DEVICE float3 sample_at(const Keyframe& frame, int object, int place) {
  if (object == NONE) return {NOT_A_NUMBER, NOT_A_NUMBER, NOT_A_NUMBER};
  const float* x = frame.samples + object * SAMPLES + place;
  const int places = frame.count * SAMPLES;
  return float3{x[0], x[places], x[2 * places]} - frame.travel;
}

// 0 if they are too few to mean anything.
DEVICE float share_of(int marked, int all) { return marked >= FEWEST_POINTS ? float(marked) / all : 0; }
