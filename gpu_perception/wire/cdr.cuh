// Writes CDR in 4-byte words: the counterpart of cdr.py. Without memory, it only counts them.
#include "gpu/common.cuh"

constexpr u32 LITTLE_ENDIAN_CDR = 0x100;  // a message's first word; alignment counts from behind it

class Cdr {
 public:
  int at;

  DEVICE Cdr(u32* memory, int at) : at(at), memory(memory) {}

  // With its padding, a bool is an integer.
  template <class... Integers>
  DEVICE void integers(Integers... values) {
    (word(values), ...);
  }
  template <class... Numbers>
  DEVICE void floats(Numbers... values) {
    (word(__float_as_int(float(values))), ...);
  }
  template <class... Numbers>
  DEVICE void doubles(Numbers... values) {
    if (at % 2) word(0);
    (wide(__double_as_longlong(values)), ...);
  }
  DEVICE void zeros(int count) {
    for (int i = 0; i < count; ++i) word(0);
  }
  DEVICE void copy(const u32* words, int count) {
    for (int i = 0; i < count; ++i) word(words[i]);
  }

  template <int SIZE>
  DEVICE void text(const char (&literal)[SIZE]) {
    text(literal, SIZE - 1, -1);
  }

  // The characters and then, unless it is negative, the number, with a space between them.
  __device__ __noinline__ void text(const char* characters, int length, int number) {
    int digits = number >= 0, power = 1;
    for (; number / power >= 10; power *= 10) ++digits;
    const int first_digit = length + (length && digits), end = first_digit + digits;
    word(end + 1);
    u32 pending = 0;
    for (int i = 0; i <= end; ++i) {
      u8 byte = i < length ? characters[i] : i < first_digit ? ' ' : 0;
      if (i >= first_digit && i < end) byte = '0' + number / power % 10, power = max(power / 10, 1);
      pending |= u32(byte) << 8 * (i % 4);
      if (i % 4 == 3 || i == end) word(pending), pending = 0;
    }
  }

 private:
  u32* memory;

  DEVICE void word(u32 value) {
    if (memory) memory[at] = value;
    ++at;
  }
  DEVICE void wide(u64 bits) { integers(key_minor(bits), key_major(bits)); }
};
