// The steps around a detection network.
#include "camera/detection/letterbox.cuh"

DEVICE float sigmoid(float value) { return 1 / (1 + expf(-value)); }

// Turns one of YOLOv7's raw heads into rows of the table that its decoded export gives.
KERNEL decode_head(const Job& __restrict__ job, Counters& counters, int number) {
  const Head head = job.heads[number];
  const Layout layout = job.layout;
  for (int i : each_thread(head.rows * layout.columns)) {
    const int row = i / layout.columns, column = i % layout.columns;
    const int cells = head.width * head.height, anchor = row / cells;
    const float raw = head.raw[head.planar ? (anchor * layout.columns + column) * cells + row % cells : i];
    const auto place = [&](float offset, int axis) {
      return (2 * offset - 0.5f + (axis ? row / head.width % head.height : row % head.width)) * head.stride;
    };
    const int of_keypoint = column - layout.keypoint_column;
    float value = sigmoid(raw);
    if (column < 2)
      value = place(value, column);
    else if (column < 4)
      value = (2 * value) * (2 * value) * head.anchors[2 * anchor + column - 2];
    else if (of_keypoint >= 0 && of_keypoint % layout.keypoint_size < 2)
      value = place(raw, of_keypoint % layout.keypoint_size);
    job.table[head.first_row * layout.columns + i] = value;
  }
}

DEVICE float entry(const Job& job, int row, int column) {
  return job.table[row * job.layout.row_step + column * job.layout.column_step];
}

// The row's score, which is NaN if any class's is.
DEVICE float best_class(const Job& job, int row, int& class_number) {
  const Layout& layout = job.layout;
  if (layout.end2end) {
    class_number = clamp(entry(job, row, 5), 0.f, 1e6f);
    return entry(job, row, 4);
  }
  float best = -INF;
  for (int c = 0; c < layout.classes; ++c) {
    const float score = entry(job, row, layout.class_column + c);
    if (score > best || isnan(score)) best = score, class_number = c;
  }
  return layout.objectness_column == ABSENT ? best : best * entry(job, row, layout.objectness_column);
}

DEVICE bool is_wanted(const Job& job, int class_number) {
  for (int i = 0; i < job.wanted_count; ++i)
    if (job.wanted[i] == class_number) return true;
  return !job.wanted_count;
}

// Reads the network's rows; writes those of a wanted class that score above the confidence.
KERNEL find_candidates(const Job& __restrict__ job, Counters& counters) {
  for (int row : each_thread(job.layout.rows)) {
    Candidate candidate = {};
    const float score = best_class(job, row, candidate.class_number);
    bool finite = isfinite(score);
    if (finite && (score <= job.confidence || !is_wanted(job, candidate.class_number))) continue;

    for (int axis = 0; axis < 2; ++axis) {
      const float a = entry(job, row, axis), b = entry(job, row, 2 + axis);
      candidate.box[axis] = job.layout.end2end ? a : a - b / 2;
      candidate.box[2 + axis] = job.layout.end2end ? b : a + b / 2;
    }
    for (float side : candidate.box) finite &= isfinite(side);
    candidate.rank = pack_key(__float_as_int(score), ~row);
    if (finite)
      job.candidates[atomicAdd(&counters.candidates, 1)] = candidate;
    else
      atomicAdd(&counters.not_finite, 1);
  }
}

DEVICE bool suppresses(const Job& job, const Candidate& best, const Candidate& other) {
  if (job.layout.end2end || best.class_number != other.class_number) return false;
  const float *a = best.box, *b = other.box;
  const float shared = fmaxf(fminf(a[2], b[2]) - fmaxf(a[0], b[0]), 0) * fmaxf(fminf(a[3], b[3]) - fmaxf(a[1], b[1]), 0);
  return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared) > job.iou;
}

// Greedy NMS by one block: keep the best that is left, strike out what it suppresses, repeat. It needs no
// sort and no cap on candidates, and takes one round for each detection. Returns how many it kept.
DEVICE int keep_the_best(const Job& job, int candidates) {
  int kept = 0;
  for (; kept < job.max_detections; ++kept) {
    u64 my_best = 0;
    int my_index = 0;
    for (int i : within_block(candidates)) {
      Candidate& candidate = job.candidates[i];
      if (candidate.rank && kept && suppresses(job, job.kept[kept - 1], candidate)) candidate.rank = 0;
      if (candidate.rank > my_best) my_best = candidate.rank, my_index = i;
    }
    const u64 best = block_max(my_best);
    if (!best) break;
    if (best == my_best) {
      job.kept[kept] = job.candidates[my_index];
      job.candidates[my_index].rank = 0;
    }
    __syncthreads();
  }
  return kept;
}

DEVICE float to_source(const Job& job, float value, int axis) {
  const Letterbox& box = job.letterbox;
  const float moved = axis ? (value - box.top) / box.ratio_y : (value - box.left) / box.ratio_x;
  return clamp(moved, 0.f, float(job.source_size[axis]));
}

// x, y or score. A keypoint that is not finite reads as zeros.
DEVICE float keypoint_part(const Job& job, int row, int keypoint, int part) {
  const int size = job.layout.keypoint_size, first = job.layout.keypoint_column + keypoint * size;
  bool finite = true;
  for (int i = 0; i < size; ++i) finite &= isfinite(entry(job, row, first + i));
  const float value = !finite ? 0 : part < size ? entry(job, row, first + part) : 1;
  return part < 2 ? to_source(job, value, part) : value;
}

// One block. Reads the candidates; writes those that survive NMS, as columns one behind the other.
KERNEL select_detections(const Job& __restrict__ job, Counters& counters) {
  const int count = keep_the_best(job, counters.candidates), parts = 3 * job.layout.keypoints;
  float *boxes = job.results, *scores = boxes + 4 * count, *classes = scores + count, *keypoints = classes + count;
  for (int i : within_block(4 * count)) boxes[i] = to_source(job, job.kept[i / 4].box[i % 4], i % 2);
  for (int i : within_block(count)) {
    scores[i] = __int_as_float(key_major(job.kept[i].rank));
    reinterpret_cast<int*>(classes)[i] = job.kept[i].class_number;
  }
  for (int i : within_block(parts * count))
    keypoints[i] = keypoint_part(job, ~key_minor(job.kept[i / parts].rank), i % parts / 3, i % 3);
  if (threadIdx.x == 0) counters.detections = count;
}
