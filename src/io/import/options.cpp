#include "io/import/options.hpp"

#include <fmt/format.h>

#include "core/error.hpp"

namespace mote {

void ImportOptions::report(Finding finding) const {
    if (!on_fault) throw Error(Fault::input, finding.message, finding.hint);
    on_fault(std::move(finding));
}

ImportOptions ImportOptions::silent() const {
    ImportOptions copy = *this;
    copy.read = read.quiet();
    if (on_fault) copy.on_fault = [](const Finding&) {};
    return copy;
}

Units ImportOptions::units_for(const RunFacts& facts) const {
    std::optional<Units> stated = source_units ? source_units : facts.units;
    if (!source_units && stated && facts.units_by_custom && !units.empty() && units != stated->system) stated.reset();
    if (!stated) {
        if (units.empty()) read.note("the file states no units: assuming SI (--units or --source-units names others)");
        return {units.empty() ? "si" : units};
    }
    const std::string system = units.empty() ? stated->system : units;
    if (const auto converted = stated->for_system(system)) {
        if (*converted != Units{system}) {
            read.note(fmt::format("converted to {}: lengths times {:.6g}, times times {:.6g}, masses times {:.6g}",
                                  system == "md" ? "nm, ps and Da" : "m, s and kg", converted->length, converted->time,
                                  converted->mass));
        }
        return *converted;
    }
    read.warn(fmt::format("the data is in '{}' units, which do not convert to '{}': it is only labelled so",
                          stated->system, system));
    stated->system = system;
    return *stated;
}

}  // namespace mote
