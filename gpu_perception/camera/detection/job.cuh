// The data that the steps of detection share.
#include "frames/image.cuh"

constexpr int ABSENT = -1;

// See letterbox.py.
struct Window {
  int left;
  int top;
  int width;
  int height;
};

struct Letterbox {
  float ratio_x;
  float ratio_y;
  int width;
  int height;
  int left;
  int top;
  int padding;
};

// See layout.py.
struct Layout {
  int rows;
  int columns;
  int row_step;
  int column_step;
  int classes;
  int keypoints;
  int keypoint_size;
  int objectness_column;
  int class_column;
  int keypoint_column;
  bool end2end;
};

struct Head {
  const float* raw;
  const float* anchors;
  int first_row;
  int rows;
  int height;
  int width;
  float stride;
  bool planar;  // each anchor has a plane for each column
};

struct Candidate {
  u64 rank;  // pack_key(score, ~row): the greatest is the best; 0 once it is kept or suppressed
  float box[4];
  int class_number;
};

struct Job {
  Image image;  // may lack the rows that the letterbox does not sample
  int rotation;
  Window window;       // of `image`, once it is upright
  int source_size[2];  // the window's, with all its rows
  Letterbox letterbox;
  int input_width;
  int input_height;
  Layout layout;
  float confidence;
  float iou;
  int max_detections;
  int wanted_count;  // 0: every class is wanted

  const int* wanted;
  float* input;
  const Head* heads;
  float* table;
  Candidate* candidates;
  Candidate* kept;
  float* results;
};

struct Counters {
  int candidates;
  int detections;
  int not_finite;
};
