#pragma once

namespace hedgerow {

// A running sum that also keeps what each addition rounded away (Knuth's two-sum).
// T is double or simd::Vec.
template <class T = double>
struct CompensatedSum {
  T head{}, tail{};

  void add(T term) {
    const T sum = head + term;
    const T term_kept = sum - head;
    tail += (head - (sum - term_kept)) + (term - term_kept);
    head = sum;
  }

  T value() const { return head + tail; }
};

}  // namespace hedgerow
