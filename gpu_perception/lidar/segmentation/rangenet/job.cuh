// The data that the steps around the network share.
#include "lidar/segmentation/rangenet/projection.cuh"
#include "lidar/segmentation/results.cuh"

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

// See statistics.py.
struct Counters {
  int valid;
  int outside;
  int lit;
  int glaring;
  int dim;
  int filled;
  int not_finite;
};
