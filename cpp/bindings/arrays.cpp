#include "bindings/arrays.hpp"

#include <bit>
#include <optional>

namespace hedgerow::bindings {
namespace {

std::string text(py::handle object) { return py::str(object); }

py::array as_array(py::handle object, const char* name) {
  const auto& numpy = py::detail::npy_api::get();
  if (Py_TYPE(object.ptr()) == numpy.PyArray_Type_) {
    return py::reinterpret_borrow<py::array>(object);
  }
  if (numpy.PyArray_Check_(object.ptr()) && py::hasattr(object, "filled")) {
    // What lies under a mask is not data. As NaN it gets an error that names the place.
    if (!object.attr("mask").attr("any")().cast<bool>()) return object.attr("data");
    return object.attr("astype")("float64").attr("filled")(NAN);
  }
  try {
    return py::array(py::reinterpret_borrow<py::object>(object));
  } catch (py::error_already_set& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    throw py::value_error(std::string(name) + " must be an array: " + text(error.value()));
  }
}

std::optional<Element> native_element(const py::dtype& dtype) {
  if (dtype.byteorder() == (std::endian::native == std::endian::little ? '>' : '<')) return {};
  const auto bytes = static_cast<unsigned>(dtype.itemsize());
  const auto sized = [&](Element smallest) {
    return static_cast<Element>(static_cast<int>(smallest) + std::countr_zero(bytes));
  };
  switch (dtype.kind()) {
    case 'b': return Element::boolean;
    case 'i': return sized(Element::i8);
    case 'u': return sized(Element::u8);
    case 'f':
      if (bytes == 8) return Element::f64;
      if (bytes == 4) return Element::f32;
  }
  return {};
}

}  // namespace

InputArray::InputArray(py::handle object, const char* name)
    : array_(as_array(object, name)), name_(name) {
  const py::dtype dtype = array_.dtype();
  if (const auto element = native_element(dtype)) {
    element_ = *element;
    return;
  }
  if (dtype.kind() == 'O' && array_.ndim() == 0) {
    throw py::value_error(std::string(name) + " must be a dense array or a list, but received a " +
                          text(py::type::handle_of(object).attr("__name__")));
  }
  const std::string refusal = std::string(name) + " must be real numbers, but ";
  if (std::string_view("fiuO").find(dtype.kind()) == std::string_view::npos) {
    throw py::value_error(refusal + "their type is " + text(dtype));
  }
  try {
    array_ = array_.attr("astype")("float64");
  } catch (py::error_already_set& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    throw py::value_error(refusal + "one is not: " + text(error.value()));
  }
}

void InputArray::require_dimensions(py::ssize_t wanted) const {
  if (array_.ndim() == wanted) return;
  throw py::value_error(std::string(name_) + " must have " +
                        (wanted == 1 ? "one dimension" : "two dimensions") + ", but the shape is " +
                        text(array_.attr("shape")));
}

Values InputArray::along(py::ssize_t axis) const {
  return {static_cast<const std::byte*>(array_.data()),
          static_cast<std::size_t>(array_.shape()[axis]), array_.strides()[axis], element_};
}

Values InputArray::values() const {
  require_dimensions(1);
  return along(0);
}

Matrix InputArray::matrix() const {
  require_dimensions(2);
  return {along(1), static_cast<std::size_t>(array_.shape()[0]), array_.strides()[0]};
}

Buffer<std::int64_t> read_ids(py::handle object, const char* name) {
  if (object.is_none()) return {};
  const py::array array = as_array(object, name);
  if (array.ndim() == 1 && array.size() == 0) return {};
  if (const char kind = array.dtype().kind(); array.ndim() != 1 || (kind != 'i' && kind != 'u')) {
    throw py::value_error(std::string(name) + " must be a sequence of integer ids, such as [3], " +
                          "but received " + text(array.dtype()) + " of shape " +
                          text(array.attr("shape")));
  }
  // A copy: another thread could change the caller's ids between their check and their use.
  Buffer<std::int64_t> ids(static_cast<std::size_t>(array.size()));
  const py::array_t<std::int64_t, py::array::c_style | py::array::forcecast> plain(array);
  std::memcpy(ids.data(), plain.data(), ids.size() * sizeof(std::int64_t));
  return ids;
}

}  // namespace hedgerow::bindings
