#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/config/document.hpp"
#include "tasks/study/resources.hpp"

// A study file, with its sweeps expanded. docs/studies.md describes the keys.
namespace mote::study {

/// A dataset or a model, at one value of its axis if it has one.
struct Point {
    std::string name, axis;
    Literal value;
    bool reference = false;  ///< errors are also given as multiples of the error here

    std::string label() const { return axis.empty() ? name : name + ": " + value.text; }
};

/// A scene or settings file with the study's changes.
struct Derived {
    std::filesystem::path source;
    bool changed = false;
    std::string text;
    std::vector<std::filesystem::path> files;  ///< those that it names, such as meshes
};

struct StudyData {
    Point point;
    Settings origin;             ///< its place in the study file, for errors
    std::filesystem::path file;  ///< empty if it is generated
    Derived scene;
    std::optional<size_t> count, seed, skip;
    std::optional<size_t> frames;  ///< before the stride
    size_t stride = 1;
    std::string split, sweep;
    std::vector<double> trained;  ///< the ends of the training range along the axis, if the file gives them
    bool trained_on = false;

    /// Data that is only tested on has another default, so that it is not the training data of the same scene file.
    size_t scene_seed() const { return seed.value_or(trained_on ? 0 : 1); }
    size_t after_stride(size_t stored) const { return (stored - 1) / stride + 1; }
};

struct StudyModel {
    Point point;
    Settings origin;
    std::filesystem::path file;  ///< empty if it is trained
    Derived config;
    std::vector<std::optional<size_t>> seeds;  ///< one without a value, unless the file lists some
    size_t ranks = 1;
    std::vector<size_t> train, evaluate;  ///< into the datasets
};

struct Study {
    std::filesystem::path path;
    std::string title;
    std::vector<StudyData> datasets;
    std::vector<StudyModel> models;
    std::map<std::string, Resources> resources;  ///< by verb
};

Study read_study(const std::filesystem::path& path);

}  // namespace mote::study
