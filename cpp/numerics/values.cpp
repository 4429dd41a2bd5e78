#include "numerics/values.hpp"

#include <cstring>

namespace hedgerow {
namespace {

template <class Stored, class Meant = Stored>
void convert(const Values& values, double* __restrict out) {
  const auto loop = [&, data = values.data, size = values.size](std::ptrdiff_t stride) {
    for (std::size_t i = 0; i < size; ++i) {
      Stored value;
      std::memcpy(&value, data + static_cast<std::ptrdiff_t>(i) * stride, sizeof value);
      out[i] = static_cast<double>(static_cast<Meant>(value));
    }
  };
  // A constant stride lets the compiler vectorise the loop.
  values.stride == sizeof(Stored) ? loop(sizeof(Stored)) : loop(values.stride);
}

}  // namespace

void Values::copy_to(double* out) const {
  if (filter) {
    for (std::size_t first = 0; first < size; first += chunk_size) {
      Values chunk = slice(first, std::min(chunk_size, size - first));
      chunk.filter = filter->earlier;
      filter->apply(chunk.offset, chunk.size, chunk.as_doubles(out + first), out + first);
    }
    return;
  }
  switch (element) {
    case Element::f64: return convert<double>(*this, out);
    case Element::f32: return convert<float>(*this, out);
    case Element::i8: return convert<std::int8_t>(*this, out);
    case Element::i16: return convert<std::int16_t>(*this, out);
    case Element::i32: return convert<std::int32_t>(*this, out);
    case Element::i64: return convert<std::int64_t>(*this, out);
    case Element::u8: return convert<std::uint8_t>(*this, out);
    case Element::u16: return convert<std::uint16_t>(*this, out);
    case Element::u32: return convert<std::uint32_t>(*this, out);
    case Element::u64: return convert<std::uint64_t>(*this, out);
    case Element::boolean: return convert<std::uint8_t, bool>(*this, out);
  }
}

}  // namespace hedgerow
