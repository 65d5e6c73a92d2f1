// The steps around a RangeNet++ network.
#include "lidar/segmentation/rangenet/knn.cuh"

// Returns whether the point has an intensity.
DEVICE bool read_intensity(const Job& job, int point, float& scaled) {
  const float value = read_float(job.intensity, point);
  scaled = value * job.intensity_scale;
  return job.intensity.data && isfinite(value);
}

// Empties each pixel's nearest point.
KERNEL clear_pixels(const Job& __restrict__ job, Counters& counters) {
  for (int pixel : each_thread(pixel_count(job.projection))) job.nearest[pixel] = EMPTY;
}

// Reads the cloud; writes each point's pixel, each pixel's nearest point, and the statistics.
KERNEL project_points(const Job& __restrict__ job, Counters& counters) {
  Counters mine = {};
  for (int i : each_thread(job.cloud.count)) {
    const float3 p = read_point(job.cloud, i);
    if (!is_valid(job.cloud, p)) {
      job.pixel_of[i] = INVALID;
      continue;
    }
    const Projected target = project_point(job.projection, p);
    job.pixel_of[i] = target.pixel;
    compete(job.nearest[target.pixel], p, i);

    float intensity;
    const bool lit = read_intensity(job, i, intensity) && intensity > 0;
    mine.valid += 1;
    mine.outside += target.outside;
    mine.lit += lit;
    mine.glaring += lit && intensity > 1;
    mine.dim += lit && intensity <= job.dim;
  }
  add_up(counters, mine);
}

// Reads each pixel's nearest point; writes its range and the network's input.
KERNEL fill_input(const Job& __restrict__ job, Counters& counters) {
  const int pixels = pixel_count(job.projection);
  int filled = 0;
  for (int pixel : each_thread(pixels)) {
    const u64 winner = job.nearest[pixel];
    float range = INF, channels[CHANNELS] = {};
    if (winner != EMPTY) {
      const float3 p = read_point(job.cloud, key_minor(winner));
      range = range_of(p);
      const float metres[] = {range, p.x, p.y, p.z};
      for (int c = 0; c < 4; ++c)
        channels[c] = (clamp(metres[c], -job.max_metres, job.max_metres) - job.means[c]) / job.stds[c];
      // A missing intensity stays at the mean, which misleads the network least.
      float intensity;
      if (read_intensity(job, key_minor(winner), intensity))
        channels[4] = (clamp(intensity, 0.f, 1.f) - job.means[4]) / job.stds[4];
      ++filled;
    }
    job.pixels[pixel].range = range;
    for (int c = 0; c < CHANNELS; ++c) job.input[c * pixels + pixel] = channels[c];
  }
  add_up(counters.filled, filled);
}

DEVICE float score_at(const Job& job, int pixel, int class_number) {
  return job.output[i64(class_number) * pixel_count(job.projection) + pixel];
}

// Reads the network's scores; writes each pixel's best class.
KERNEL choose_classes(const Job& __restrict__ job, Counters& counters) {
  for (int pixel : each_thread(pixel_count(job.projection))) {
    if (job.pixels[pixel].range == INF) continue;
    int best = 0;
    float best_score = -INF;
    bool finite = true;
#pragma unroll 10
    for (int c = 0; c < job.class_count; ++c) {
      const float score = score_at(job, pixel, c);
      finite &= isfinite(score);
      if (score > best_score) best = c, best_score = score;
    }
    job.pixels[pixel].best = finite ? best : NO_CLASS;
    if (!finite) atomicAdd(&counters.not_finite, 1);
  }
}

// Reads the pixels around each point; writes its label and score.
KERNEL label_points(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread_in_whole_blocks(job.cloud.count)) {
    const int pixel = i < job.cloud.count ? job.pixel_of[i] : INVALID;
    int best = pixel == INVALID ? NO_CLASS : job.pixels[pixel].best;
    if (job.weights) best = class_after_vote(job, pixel, pixel == INVALID ? 0 : range_of(read_point(job.cloud, i)), best);
    if (i >= job.cloud.count) continue;
    const bool known = best != NO_CLASS;
    write_result(job.results, i, pixel != INVALID, known ? job.class_labels[best] : 0, known ? score_at(job, pixel, best) : 0);
    if (job.probabilities)
      for (int c = 0; c < job.class_count; ++c)
        job.probabilities[i64(i) * job.class_count + c] = known ? score_at(job, pixel, c) : 0;
  }
}
