#include "bindings/state.hpp"

#include "bindings/arrays.hpp"

namespace hedgerow::bindings {
namespace {

class DictArchive final : public Archive {
 public:
  DictArchive(py::dict arrays, bool loading) : arrays_(std::move(arrays)), loading_(loading) {}

  bool loading() const override { return loading_; }
  void field(const std::string& name, double& value) override { scalar(name, value); }
  void field(const std::string& name, Buffer<double>& values) override { array(name, values); }
  void field(const std::string& name, Buffer<std::int32_t>& ids) override { array(name, ids); }
  void field(const std::string& name, Buffer<std::int64_t>& ids) override { array(name, ids); }

  void field(const std::string& name, std::size_t& value) override {
    auto count = static_cast<std::int64_t>(value);
    scalar(name, count);
    require(count >= 0, name + " is negative");
    value = static_cast<std::size_t>(count);
  }

  // As an array of one object, which pickle takes and a file refuses.
  void field(const std::string& name, Foreign& object) override {
    const py::str key(qualified(name));
    if (loading_) {
      require(arrays_.contains(key), qualified(name) + " is missing");
      const py::object stored = arrays_[key].attr("item")();
      return object.become_copy_of(&stored);
    }
    const auto copy = std::static_pointer_cast<py::object>(object.copy());
    arrays_[key] = py::module_::import("numpy").attr("array")(*copy, "object");
  }

 private:
  template <class T>
  void scalar(const std::string& name, T& value) {
    Buffer<T> one(1, value);
    array(name, one);
    require(one.size() == 1, name + " is not one number");
    value = one[0];
  }

  template <class T>
  void array(const std::string& name, Buffer<T>& values) {
    using Plain = py::array_t<T, py::array::c_style>;
    const py::str key(qualified(name));
    if (!loading_) {
      const OutputArray<T> out(values.size());
      copy(values.data(), values.size(), out.data);
      arrays_[key] = out.array;
      return;
    }
    require(arrays_.contains(key) && py::isinstance<Plain>(arrays_[key]),
            qualified(name) + " is missing or has the wrong type");
    const auto stored = py::reinterpret_borrow<Plain>(arrays_[key]);
    values = Buffer<T>(static_cast<std::size_t>(stored.size()));
    copy(stored.data(), values.size(), values.data());
  }

  template <class T>
  static void copy(const T* from, std::size_t size, T* to) {
    run_core(size, [&] {
      for_chunks(size, [&](std::size_t first, std::size_t count) {
        std::memcpy(to + first, from + first, count * sizeof(T));
      });
    });
  }

  py::dict arrays_;
  bool loading_;
};

}  // namespace

py::dict write_state(FunctionRef<void(Archive&)> list_fields) {
  py::dict arrays;
  DictArchive archive(arrays, false);
  list_fields(archive);
  return arrays;
}

void read_state(const py::dict& arrays, FunctionRef<void(Archive&)> list_fields) {
  DictArchive archive(arrays, true);
  list_fields(archive);
}

}  // namespace hedgerow::bindings
