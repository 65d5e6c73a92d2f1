// The steps around a RangeNet++ network. KNN and SEARCH are defines, so that the vote stays in registers.
#include "segmentation/rangenet/projection.cuh"
#include "segmentation/results.cuh"

constexpr int CHANNELS = 5;
constexpr int INVALID = -1, NO_CLASS = -1;

struct Pixel {
  float range;  // INF if empty
  int best;     // NO_CLASS if its scores are not all finite
};

struct Job {
  Cloud cloud;
  Column intensity;
  float intensity_scale;
  float dim;
  float max_metres;
  Projection projection;
  float means[5];
  float stds[5];
  int class_count;
  const u32* class_labels;
  const float* weights;  // null without kNN
  float reach;

  int* pixel_of;
  u64* nearest;
  Pixel* pixels;
  float* input;
  const float* output;
  Results results;
  float* probabilities;  // null unless they are wanted
};

// See survey.py.
struct Counters {
  int valid;
  int outside;
  int lit;
  int glaring;
  int dim;
  int filled;
  int not_finite;
};

// Returns whether the point has an intensity.
DEVICE bool read_intensity(const Job& job, int point, float& scaled) {
  const float value = read_float(job.intensity, point);
  scaled = value * job.intensity_scale;
  return job.intensity.data && isfinite(value);
}

KERNEL clear_pixels(FRAME) {
  for (int pixel : each_thread(pixel_count(job.projection))) job.nearest[pixel] = EMPTY;
}

KERNEL project_points(FRAME) {
  Counters mine = {};
  for (int i : each_thread(job.cloud.count)) {
    const float3 p = read_point(job.cloud, i);
    if (!is_valid(job.cloud, p)) {
      job.pixel_of[i] = INVALID;
      continue;
    }
    const Aim target = aim(job.projection, p);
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

KERNEL fill_input(FRAME) {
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

KERNEL choose_classes(FRAME) {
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

// The class that a point's nearest neighbours vote for, or 0 if none of them votes.
DEVICE int vote(const Job& job, int pixel, float range) {
  const int width = job.projection.width, height = job.projection.height;
  const Pixel* pixels = job.pixels;
  const float *weights = job.weights, reach = job.reach;
  float distances[KNN];
  int ballots[KNN];
  for (int k = 0; k < KNN; ++k) distances[k] = INF, ballots[k] = 0;

  const int left = pixel % width - SEARCH / 2, top = pixel / width - SEARCH / 2;
#pragma unroll(SEARCH <= 7 ? SEARCH : 1)
  for (int row = 0; row < SEARCH; ++row)
#pragma unroll
    for (int column = 0; column < SEARCH; ++column) {  // without branches, so that the loads go out together
      const int x = left + column, y = top + row;
      const bool inside = x >= 0 && y >= 0 && x < width && y < height;
      const Pixel fetched = pixels[inside ? y * width + x : pixel], other = inside ? fetched : Pixel{0, 0};
      const bool centre = row == SEARCH / 2 && column == SEARCH / 2;
      const float weighed = centre ? 0 : fabsf(other.range - range) * weights[row * SEARCH + column];
      const float distance = weighed > reach ? INF : weighed;
#pragma unroll
      for (int k = KNN - 1; k >= 0; --k) {  // insert it behind its equals
        const bool moves = k > 0 && distance < distances[k - 1], replaced = distance < distances[k];
        ballots[k] = moves ? ballots[k - 1] : replaced ? other.best : ballots[k];
        distances[k] = moves ? distances[k - 1] : replaced ? distance : distances[k];
      }
    }

  int winner = 0, most = 0;
  for (int ballot : ballots) {
    int votes = 0;
    for (int other : ballots) votes += other == ballot;
    if (ballot > 0 && (votes > most || (votes == most && ballot < winner))) winner = ballot, most = votes;
  }
  return winner;
}

KERNEL label_points(FRAME) {
  for (int i : each_thread_in_whole_warps(job.cloud.count)) {
    const int pixel = i < job.cloud.count ? job.pixel_of[i] : INVALID;
    int best = pixel == INVALID ? NO_CLASS : job.pixels[pixel].best;
    if (best != NO_CLASS && job.weights)
      if (const int winner = vote(job, pixel, range_of(read_point(job.cloud, i)))) best = winner;

    __syncwarp();  // lanes that write together cross the bus together
    if (i >= job.cloud.count) continue;
    const bool known = best != NO_CLASS;
    write_result(job.results, i, pixel != INVALID, known ? job.class_labels[best] : 0, known ? score_at(job, pixel, best) : 0);
    if (job.probabilities)
      for (int c = 0; c < job.class_count; ++c)
        job.probabilities[i64(i) * job.class_count + c] = known ? score_at(job, pixel, c) : 0;
  }
}
