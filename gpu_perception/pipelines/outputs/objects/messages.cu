// Packs a Detection3DArray or a MarkerArray. style.py defines the constants.
#include "wire/cdr.cuh"

enum Kind { DELETE_ALL, BOX, LABEL, VELOCITY, DETECTION };
enum MarkerType { ARROW = 0, CUBE = 1, TEXT_VIEW_FACING = 9 };

struct Name {
  int start;  // in Job::characters
  int length;
  int known;
  int is_structure;
};

struct Row {
  int kind;
  int object;
  int start;  // in words
};

struct Job {
  const u32* given;  // the header; boxes, centroids, scores and classes; if tracked, ids and velocities
  int header_words;
  int count;
  int shown;
  bool tracked;
  bool markers;
  const Name* names;
  u32 name_count;
  const u8* characters;
  const u32* palette;
  int palette_size;

  Row* rows;
  u32* words;
  u32* message;
};

struct Counters {
  int rows;
  int words;
};

class Object {
 public:
  const float *box, *centroid;
  float score;
  Name name;
  int track = -1;
  int number;  // its track's, or else its place; all different
  u32 colour;
  double vx = 0, vy = 0;

  DEVICE Object(const Job& job, int i) {
    const u32* words = job.given + job.header_words;
    const float* floats = reinterpret_cast<const float*>(words);
    const int n = job.count;
    box = floats + 7 * i, centroid = floats + 7 * n + 3 * i, score = floats[10 * n + i];
    const u32 label = words[11 * n + i];
    name = job.names[label < job.name_count ? label : job.name_count - 1];
    if (job.tracked) track = words[12 * n + i], vx = floats[13 * n + 3 * i], vy = floats[13 * n + 3 * i + 1];
    const int identity = job.tracked ? track : i;
    number = identity >= 0 ? identity : ~i;
    colour = job.palette[identity >= 0 ? identity % job.palette_size : job.palette_size - 1];
  }

  DEVICE int shown_letters() const { return name.known ? name.length : 0; }
  DEVICE bool moves() const { return hypot(vx, vy) >= SLOWEST_ARROW; }
  DEVICE bool has(int kind) const {
    return kind == LABEL ? shown_letters() || track >= 0 : kind != VELOCITY || moves();
  }
};

DEVICE const char* letters(const Job& job, const Name& name) {
  return reinterpret_cast<const char*>(job.characters) + name.start;
}

DEVICE void write_pose(Cdr& out, double x, double y, double z, double yaw) {
  out.doubles(x, y, z, 0, 0, sin(yaw / 2), cos(yaw / 2));
}

DEVICE void write_detection(Cdr& out, const Job& job, const Object& object) {
  const float* box = object.box;
  out.integers(1);  // one hypothesis
  out.text(letters(job, object.name), object.name.length, -1);
  out.doubles(object.score, object.centroid[0], object.centroid[1], object.centroid[2], 0, 0, 0, 1);
  out.zeros(2 * 36);  // the covariance
  write_pose(out, box[0], box[1], box[2], box[6]);
  out.doubles(box[3], box[4], box[5]);
  out.text(nullptr, 0, object.track);
}

// All that follows a marker's scale.
DEVICE void end_marker(Cdr& out, u32 colour, double alpha, const char* letters, int length, int number) {
  out.floats((colour >> 16) / 255., (colour >> 8 & 255) / 255., (colour & 255) / 255., alpha);
  out.zeros(5);  // lifetime, frame_locked, points, colors
  constexpr u32 EMPTY = 1;  // with a zero behind it, an empty string
  out.integers(EMPTY, 0, 0, 0, EMPTY, 0, EMPTY, 0, 0, 0);  // texture_resource, texture, uv_coordinates
  out.text(letters, length, number);
  out.integers(EMPTY, 0, EMPTY, 0, 0, false);  // mesh_resource, mesh_file, mesh_use_embedded_materials
}

DEVICE double alpha_of(const Job& job, int kind, const Object& object) {
  if (object.name.is_structure && kind != VELOCITY) return STRUCTURE_ALPHA;
  if (job.tracked && !object.moves()) return kind == BOX ? STILL_ALPHA : STILL_TEXT_ALPHA;
  return kind != BOX ? 1 : job.tracked ? MOVER_ALPHA : BOX_ALPHA;
}

DEVICE void write_marker(Cdr& out, const Job& job, int kind, const Object& object) {
  const float* box = object.box;
  double z = box[2], yaw = box[6], scale[3];
  for (int axis = 0; axis < 3; ++axis) scale[axis] = fmax(double(box[3 + axis]), THINNEST);
  if (kind == BOX) {
    out.text("boxes");
  } else if (kind == LABEL) {
    out.text("labels");
    z += scale[2] / 2 + TEXT_HEIGHT;
    scale[0] = SPACE_WIDTH, scale[1] = scale[2] = TEXT_HEIGHT;
  } else {
    out.text("velocities");
    yaw = atan2(object.vy, object.vx);
    scale[0] = hypot(object.vx, object.vy), scale[1] = scale[2] = ARROW_WIDTH;
  }
  out.integers(object.number, kind == BOX ? CUBE : kind == LABEL ? TEXT_VIEW_FACING : ARROW, 0);
  write_pose(out, box[0], box[1], z, yaw);
  out.doubles(scale[0], scale[1], scale[2]);
  const int length = kind == LABEL ? object.shown_letters() : 0, number = kind == LABEL ? object.track : -1;
  end_marker(out, object.colour, alpha_of(job, kind, object), letters(job, object.name), length, number);
}

// Returns where the row ends.
DEVICE int write_row(const Job& job, Row row, u32* memory) {
  Cdr out(memory, row.start);
  out.copy(job.given, job.header_words);
  if (row.kind == DETECTION) {
    write_detection(out, job, Object(job, row.object));
  } else if (row.kind == DELETE_ALL) {
    out.text("");
    out.integers(0, 0, 3);  // id, type, action
    out.doubles(0, 0, 0, 0, 0, 0, 1, 0, 0, 0);
    end_marker(out, 0, 0, nullptr, 0, -1);
  } else {
    write_marker(out, job, row.kind, Object(job, row.object));
  }
  return out.at;
}

// Lists the rows that there are, in their order, and returns how many.
DEVICE int list_rows(const Job& job) {
  if (job.markers && threadIdx.x == 0) job.rows[0] = {DELETE_ALL};
  int count = job.markers;
  for (int i : each_thread_in_whole_blocks(job.markers ? 3 * job.shown : job.shown)) {
    const Row row = {job.markers ? BOX + i / job.shown : DETECTION, i % job.shown};
    const bool exists = i < (job.markers ? 3 : 1) * job.shown && Object(job, row.object).has(row.kind);
    const PrefixSum<int> existing = block_prefix_sum<int>(exists);
    if (exists) job.rows[count + existing.before] = row;
    count += existing.total;
  }
  __syncthreads();
  return count;
}

// One block. Reads the objects; writes where each row of the message starts.
// A row's size depends on whether it starts at an odd word. Whether it ends at one does not, since its doubles
// are aligned, so each thread can find that out for the row before its own.
KERNEL place_rows(const Job& __restrict__ job, Counters& counters) {
  const int count = list_rows(job);
  int end = job.markers ? 1 : job.header_words + 1;
  const int first_is_odd = end % 2;
  for (int i : each_thread_in_whole_blocks(count)) {
    const auto end_of = [&](int row, int start) {
      return write_row(job, {job.rows[row].kind, job.rows[row].object, start}, nullptr);
    };
    const int odd = i == 0 || i >= count ? first_is_odd : end_of(i - 1, 0) % 2;
    const PrefixSum<int> sizes = block_prefix_sum(i < count ? end_of(i, odd) - odd : 0);
    if (i < count) job.rows[i].start = end + sizes.before;
    end += sizes.total;
  }
  if (threadIdx.x) return;
  counters = {count, 1 + end};
  job.words[0] = LITTLE_ENDIAN_CDR;
  Cdr out(job.words + 1, 0);
  if (!job.markers) out.copy(job.given, job.header_words);
  out.integers(count);
}

// Writes the message, with a warp for each row: a thread's scattered stores would queue up.
KERNEL write_rows(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_warp(counters.rows))
    if (lane() == 0) write_row(job, job.rows[i], job.words + 1);
}

// Copies the message to the host, in whole lines.
KERNEL hand_over(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(counters.words)) job.message[i] = job.words[i];
}
