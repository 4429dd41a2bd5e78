#pragma once

#include <array>
#include <cstring>

#include "learners/archive.hpp"

namespace hedgerow {

template <std::size_t size>
void archive_array(Archive& archive, const std::string& name, std::array<double, size>& values) {
  Buffer<> buffer(size);
  std::ranges::copy(values, buffer.begin());
  archive.field(name, buffer, size);
  std::ranges::copy(buffer, values.begin());
}

// An object's state in memory, to go back to any number of times.
class Snapshot final : private Archive {
 public:
  template <class Object>
  explicit Snapshot(Object& object) {
    object.archive(*this);
    loading_ = true;
  }

  template <class Object>
  void restore(Object& object) {
    position_ = 0;
    object.archive(*this);
  }

 private:
  bool loading() const override { return loading_; }
  void field(const std::string&, double& value) override { pass(&value, 1); }
  void field(const std::string&, std::size_t& value) override { pass(&value, 1); }
  void field(const std::string&, Buffer<double>& values) override { pass(values); }
  void field(const std::string&, Buffer<std::int32_t>& values) override { pass(values); }
  void field(const std::string&, Buffer<std::int64_t>& values) override { pass(values); }

  void field(const std::string&, Foreign& object) override {
    std::size_t index = foreign_.size();
    pass(&index, 1);
    loading_ ? object.become_copy_of(foreign_[index].get()) : foreign_.push_back(object.copy());
  }

  template <class T>
  void pass(Buffer<T>& values) {
    std::size_t size = values.size();
    pass(&size, 1);
    values.resize(size);
    if (size > 0) pass(values.data(), size);
  }

  template <class T>
  void pass(T* values, std::size_t count) {
    const std::size_t length = count * sizeof(T);
    if (loading_) {
      std::memcpy(values, bytes_.data() + position_, length);
    } else {
      bytes_.resize(position_ + length);
      std::memcpy(bytes_.data() + position_, values, length);
    }
    position_ += length;
  }

  Buffer<std::byte> bytes_;
  std::vector<std::shared_ptr<void>> foreign_;
  std::size_t position_ = 0;
  bool loading_ = false;
};

}  // namespace hedgerow
