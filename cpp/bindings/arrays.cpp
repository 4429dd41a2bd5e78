#include "bindings/arrays.hpp"

#include <bit>
#include <optional>

namespace hedgerow::bindings {
namespace {

std::string text(py::handle object) { return py::str(object); }

// A PyTorch tensor as one that NumPy can take: with no gradient, and not in a narrow float type.
py::object plain_tensor(py::handle tensor) {
  const py::object plain = tensor.attr("detach")().attr("cpu")().attr("resolve_neg")();
  const bool narrow = plain.attr("is_floating_point")().cast<bool>() &&
                      plain.attr("element_size")().cast<int>() < 4;
  return narrow ? plain.attr("float")() : plain;
}

// If the labels along the axis are the ids 0, 1, ... in another order, puts them in order.
py::object in_id_order(py::handle table, Labels labels) {
  if (labels == Labels::both_axes) {
    return in_id_order(in_id_order(table, Labels::first_axis), Labels::last_axis);
  }
  const py::list axes = table.attr("axes");
  const std::size_t axis = labels == Labels::first_axis ? 0 : axes.size() - 1;
  const py::object index = axes[axis];
  const bool shuffled =
      py::module_::import("pandas")
          .attr("api")
          .attr("types")
          .attr("is_integer_dtype")(index)
          .cast<bool>() &&
      !index.attr("is_monotonic_increasing").cast<bool>() && !index.attr("hasnans").cast<bool>() &&
      index.attr("is_unique").cast<bool>() && index.attr("min")().equal(py::int_(0)) &&
      index.attr("max")().equal(py::int_(py::len(index) - 1));
  if (!shuffled) return py::reinterpret_borrow<py::object>(table);
  return table.attr("sort_index")(py::arg("axis") = axis);
}

bool is_instance(py::handle object, const char* module, const char* name) {
  // Whoever holds one has imported its module.
  const py::handle found = PyDict_GetItemString(PyImport_GetModuleDict(), module);
  return found && py::hasattr(found, name) && py::isinstance(object, found.attr(name));
}

py::array as_array(py::handle object, const char* name, Labels labels = Labels::none) {
  const auto& numpy = py::detail::npy_api::get();
  if (Py_TYPE(object.ptr()) == numpy.PyArray_Type_) {
    return py::reinterpret_borrow<py::array>(object);
  }
  if (numpy.PyArray_Check_(object.ptr()) && py::hasattr(object, "filled")) {
    // What lies under a mask is not data. As NaN it gets an error that names the place.
    if (!object.attr("mask").attr("any")().cast<bool>()) return object.attr("data");
    return object.attr("astype")("float64").attr("filled")(NAN);
  }
  auto source = py::reinterpret_borrow<py::object>(object);
  if (PyList_Check(object.ptr()) || PyTuple_Check(object.ptr())) {
    // NumPy alone would lose the labels of the rows in a list, and fail on tensors.
    const py::object first = py::len(object) ? py::object(object[py::int_(0)]) : py::none();
    if (!PyFloat_Check(first.ptr()) && !PyLong_Check(first.ptr()) &&
        (is_instance(first, "torch", "Tensor") || is_instance(first, "pandas", "Series"))) {
      py::list rows;
      const bool labelled = labels == Labels::last_axis || labels == Labels::both_axes;
      for (const py::handle row : object) {
        rows.append(as_array(row, name, labelled ? Labels::last_axis : Labels::none));
      }
      source = rows;
    }
  } else if (is_instance(object, "torch", "Tensor")) {
    return plain_tensor(object).attr("numpy")();
  } else if (labels != Labels::none && (is_instance(object, "pandas", "Series") ||
                                        is_instance(object, "pandas", "DataFrame"))) {
    source = in_id_order(object, labels);
  }
  try {
    return py::array(source);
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

InputArray::InputArray(py::handle object, const char* name, Labels labels)
    : array_(as_array(object, name, labels)), name_(name) {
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
  // JAX's narrow floats, bfloat16 among them, are of the kind 'V', as records are.
  const bool narrow_float =
      dtype.kind() == 'V' &&
      py::module_::import("numpy").attr("can_cast")(dtype, "float64").cast<bool>();
  if (!narrow_float && std::string_view("fiuO").find(dtype.kind()) == std::string_view::npos) {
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
