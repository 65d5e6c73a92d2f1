// The per-point outputs of both segmenters.
#include "frames/cloud.cuh"

struct Results {
  LabelSet ground_labels;
  u32* labels;
  float* scores;
  float* heights;  // the ground's kernels write these
  bool* ground;
  bool* valid;
};

DEVICE void write_result(const Results& results, int point, bool valid, u32 label, float score) {
  results.labels[point] = label;
  results.scores[point] = score;
  results.ground[point] = valid && contains(results.ground_labels, label);
  results.valid[point] = valid;
}
