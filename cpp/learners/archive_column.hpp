#pragma once

#include <span>

#include "learners/archive.hpp"

namespace hedgerow {

// Saves or loads one member of every record as an array. Loading needs the records to exist.
template <class Record, class Member, class Base>
void archive_column(Archive& archive, const std::string& name, std::span<Record> records,
                    Member Base::* member) {
  Buffer<std::conditional_t<std::is_integral_v<Member>, std::int64_t, double>> column(
      records.size());
  for (std::size_t k = 0; k < records.size(); ++k) column[k] = records[k].*member;
  archive.field(name, column);
  if (!archive.loading()) return;
  archive.require(column.size() == records.size(), name + " has the wrong length");
  for (std::size_t k = 0; k < records.size(); ++k) {
    records[k].*member = static_cast<Member>(column[k]);
  }
}

}  // namespace hedgerow
