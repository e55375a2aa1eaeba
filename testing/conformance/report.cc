#include "heddle/testing/conformance/report.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace heddle::conformance {
namespace {

// A backend that is new may fail thousands of cases.
constexpr int kFaultsShownPerFeature = 10;

std::map<std::string, Report> ByFeature(const Report& report) {
  std::map<std::string, Report> features;
  for (const Result& result : report.results) {
    features[result.name.substr(0, result.name.find('/'))].results.push_back(
        result);
  }
  return features;
}

int Faults(const Report& report) {
  return report.Count(Verdict::kFailed) +
         report.Count(Verdict::kUnexpectedPass);
}

double Seconds(const Report& report) {
  double sum = 0;
  for (const Result& result : report.results) {
    sum += result.seconds;
  }
  return sum;
}

std::string Paragraph(std::string_view head, std::string_view body) {
  return absl::StrCat(
      head, "\n    ",
      absl::StrReplaceAll(absl::StripAsciiWhitespace(body), {{"\n", "\n    "}}),
      "\n");
}

std::string Details(std::string_view feature, const Report& report) {
  std::string text;
  int faults = 0;
  for (const Result& result : report.results) {
    if (result.is_fault() && ++faults <= kFaultsShownPerFeature) {
      text += Paragraph("FAILED " + result.name, result.message);
    }
    if (!result.log.empty()) {
      text += Paragraph("stderr of the batch with " + result.name, result.log);
    }
  }
  if (faults > kFaultsShownPerFeature) {
    absl::StrAppend(&text, "FAILED ", faults - kFaultsShownPerFeature,
                    " more in ", feature, "\n");
  }
  return text;
}

std::string Row(std::string_view feature, const Report& report) {
  return absl::StrFormat("%-12s %6d %7d %7d %6d %12d %8.1f\n", feature,
                         report.results.size(), report.Count(Verdict::kPassed),
                         Faults(report), report.Count(Verdict::kKnownFailure),
                         report.Count(Verdict::kUnsupported), Seconds(report));
}

// The length of the UTF-8 character that starts `text`, or 0 if XML 1.0 cannot
// hold it. A driver's log or a crash's output may have any bytes.
size_t CharacterLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) {
    return lead >= ' ' || lead == '\t' || lead == '\n' || lead == '\r' ? 1 : 0;
  }
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < length) {
    return 0;
  }
  unsigned code = lead & (0x7FU >> length);
  for (const char c : text.substr(1, length - 1)) {
    if ((c & 0xC0) != 0x80) {
      return 0;
    }
    code = code << 6 | (c & 0x3F);
  }
  const unsigned least = length == 4 ? 0x10000 : length == 3 ? 0x800 : 0x80;
  const bool is_barred =
      (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE || code == 0xFFFF;
  return code >= least && code <= 0x10FFFF && !is_barred ? length : 0;
}

std::string Escaped(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    const size_t length = CharacterLength(text);
    if (length == 0) {
      absl::StrAppendFormat(&clean, "\\x%02x",
                            static_cast<unsigned char>(text[0]));
    }
    clean += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return absl::StrReplaceAll(clean, {{"&", "&amp;"},
                                     {"<", "&lt;"},
                                     {">", "&gt;"},
                                     {"\"", "&quot;"},
                                     {"\r", "&#13;"}});
}

std::string Element(std::string_view tag, std::string_view message) {
  return absl::StrFormat("<%s message=\"%s\">%s</%s>", tag,
                         Escaped(message.substr(0, message.find('\n'))),
                         Escaped(message), tag);
}

std::string TestCase(const std::string& suite, const Result& result) {
  std::string body;
  if (result.verdict != Verdict::kPassed) {
    body = Element(result.is_fault() ? "failure" : "skipped", result.message);
  }
  if (!result.log.empty()) {
    absl::StrAppend(&body, "<system-err>", Escaped(result.log),
                    "</system-err>");
  }
  return absl::StrFormat(
      "    <testcase classname=\"%s\" name=\"%s\" "
      "time=\"%.3f\">%s</testcase>\n",
      Escaped(suite), Escaped(result.name), result.seconds, body);
}

std::string Attributes(std::string_view name, const Report& report) {
  const int errors = report.missing_device.empty() ? 0 : 1;
  return absl::StrFormat(
      R"(name="%s" tests="%d" failures="%d" errors="%d" skipped="%d" time="%.3f")",
      Escaped(name), report.results.size() + errors, Faults(report), errors,
      report.Count(Verdict::kUnsupported) +
          report.Count(Verdict::kKnownFailure),
      Seconds(report));
}

}  // namespace

int Report::Count(Verdict verdict) const {
  return static_cast<int>(
      std::ranges::count(results, verdict, &Result::verdict));
}

bool Report::conforms() const {
  return missing_device.empty() && Faults(*this) == 0;
}

std::string Report::ToText() const {
  if (!missing_device.empty()) {
    return Paragraph(absl::StrCat("NO DEVICE for `", target, "`: no case ran"),
                     missing_device);
  }
  std::string details;
  std::string table =
      absl::StrFormat("%-12s %6s %7s %7s %6s %12s %8s\n", "feature", "cases",
                      "passed", "failed", "known", "unsupported", "seconds");
  for (const auto& [feature, part] : ByFeature(*this)) {
    details += Details(feature, part);
    table += Row(feature, part);
  }
  return absl::StrCat(details, details.empty() ? "" : "\n", table,
                      Row("all", *this));
}

std::string Report::ToJUnitXml() const {
  std::string xml =
      absl::StrCat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites ",
                   Attributes(target, *this), ">\n");
  if (!missing_device.empty()) {
    absl::StrAppend(&xml, "  <testsuite ", Attributes(target, *this),
                    ">\n    <testcase classname=\"", Escaped(target),
                    R"(" name="device">)", Element("error", missing_device),
                    "</testcase>\n  </testsuite>\n");
  }
  for (const auto& [feature, part] : ByFeature(*this)) {
    const std::string suite = absl::StrCat(target, ".", feature);
    absl::StrAppend(&xml, "  <testsuite ", Attributes(suite, part), ">\n");
    for (const Result& result : part.results) {
      xml += TestCase(suite, result);
    }
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace heddle::conformance
