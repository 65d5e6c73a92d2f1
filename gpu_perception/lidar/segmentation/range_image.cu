// Colours each pixel of a range image by the label of its nearest point.
#include "lidar/segmentation/rangenet/projection.cuh"

struct Job {
  Cloud cloud;
  Column labels;
  Projection projection;
  const u32* palette;
  u32 palette_size;
  u64* nearest;
  u8* bgr;
};

struct Counters {
  int unused;
};

// Empties each pixel's nearest point.
KERNEL clear(const Job& __restrict__ job, Counters& counters) {
  for (int pixel : each_thread(pixel_count(job.projection))) job.nearest[pixel] = EMPTY;
}

// Reads the cloud; writes each pixel's nearest point.
KERNEL project(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.cloud.count)) {
    const float3 p = read_point(job.cloud, i);
    if (is_valid(job.cloud, p)) compete(job.nearest[project_point(job.projection, p).pixel], p, i);
  }
}

// Reads the nearest points' labels; writes the colours.
KERNEL paint(const Job& __restrict__ job, Counters& counters) {
  for (int pixel : each_thread(pixel_count(job.projection))) {
    const u64 winner = job.nearest[pixel];
    const u32 colour = winner == EMPTY ? 0 : job.palette[read_label(job.labels, key_minor(winner)) % job.palette_size];
    for (int channel = 0; channel < 3; ++channel) job.bgr[3 * pixel + channel] = colour >> 8 * channel;
  }
}
