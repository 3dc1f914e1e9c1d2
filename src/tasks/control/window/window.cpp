#include "tasks/control/window/window.hpp"

#include <fmt/format.h>
#include <vtkCommand.h>
#include <vtkLogger.h>
#include <vtkRenderWindow.h>
#include <vtkRenderWindowInteractor.h>
#include <vtkRenderer.h>

#include <cstdlib>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/stopwatch.hpp"
#include "tasks/control/window/mouse.hpp"

namespace mote {
namespace {

constexpr int width = 900, height = 640;
constexpr double picture_period = 1.0 / 30, status_period = 0.5;  // seconds
constexpr const char* help =
    "Drag the body to pull it, or elsewhere to turn the view. The wheel zooms, and the middle button pans.\n"
    "Space  pause      N  one step      R  reset      C  record      F  find the body      H  help      Q  quit";

/// Without a display, VTK would draw off screen, and say so at length.
vtkSmartPointer<vtkRenderWindow> open_window() {
    vtkObject::GlobalWarningDisplayOff();
    vtkLogger::SetStderrVerbosity(vtkLogger::VERBOSITY_OFF);
    const char* display = std::getenv("DISPLAY");
    const auto refuse = [](const std::string& problem, const std::string& remedy) {
        throw Error(Fault::failed, "cannot open a window: " + problem,
                    remedy + "; --stdio and --target need no window");
    };
    if (display == nullptr || *display == 0) refuse("DISPLAY is not set", "run it on a desktop, or over ssh -X");
    constexpr const char* x_window = "vtkXOpenGLRenderWindow";
    setenv("VTK_DEFAULT_OPENGL_WINDOW", x_window, 1);
    auto window = vtkSmartPointer<vtkRenderWindow>::New();
    if (!window->IsA(x_window) || !window->EnsureDisplay())
        refuse(fmt::format("the display '{}' does not answer", display), "check DISPLAY");
    window->SetMultiSamples(0);  // it would cost software rendering most of its speed
    window->SetSize(width, height);
    window->Initialize();
    if (!window->GetInitialized()) refuse(fmt::format("the display '{}' has no OpenGL 3.2", display), "install Mesa");
    return window;
}

class Window {
public:
    explicit Window(const WindowJob& job)
        : job_(job),
          can_record_(job.session.can_record()),
          window_(open_window()),
          picture_(job.session.scene(), job.session.state().position, *renderer_),
          live_(job.session, true, job.most_steps),
          shown_(live_.snapshot()),
          mouse_(vtk::TakeSmartPointer(new Mouse(job.session.scene(), live_, picture_, shown_,
                                                 [this](const std::string& key) { press(key); }))) {
        window_->AddRenderer(renderer_);
        mouse_->SetDefaultRenderer(renderer_);
        interactor_->SetRenderWindow(window_);
        interactor_->SetInteractorStyle(mouse_);
        interactor_->AddObserver(vtkCommand::ExitEvent, this, &Window::close);
        for (const auto event : {vtkCommand::ExposeEvent, vtkCommand::ConfigureEvent})
            interactor_->AddObserver(event, this, &Window::expose);
        interactor_->Initialize();
        interactor_->EnableRenderOff();  // `run` alone draws, so that a flood of mouse events cannot hold it up

        static const int registered [[maybe_unused]] = std::atexit([] {
            if (open != nullptr) open->leave_in_haste();
        });
        open = this;
    }

    ~Window() { open = nullptr; }
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;

    WindowResult run() {
        draw();  // the first picture compiles the shaders
        live_.post([paused = job_.paused](LiveSession::Controls& controls) { controls.paused = paused; });
        size_t pictures = 0;
        for (Stopwatch since_drawn; !closed_ && !shown_.finished && interrupt_signal() == 0;) {
            std::this_thread::sleep_for(std::chrono::duration<double>(picture_period - since_drawn.seconds()));
            since_drawn = {};
            interactor_->ProcessEvents();
            LiveState latest = live_.snapshot();
            const bool changed = mouse_->take_change();
            if (!std::exchange(exposed_, false) && !changed && latest.revision == shown_.revision) continue;
            if (latest.seconds > shown_.seconds) ++pictures;
            shown_ = std::move(latest);
            draw();
        }
        live_.stop();
        shown_ = live_.snapshot();
        if (shown_.seconds == 0) return {};
        return {static_cast<double>(shown_.steps) / shown_.seconds, static_cast<double>(pictures) / shown_.seconds};
    }

private:
    void close() { closed_ = true; }
    void expose() { exposed_ = true; }

    void leave_in_haste() {
        live_.stop();
        job_.before_exit();
    }

    void press(const std::string& key) {
        using Controls = LiveSession::Controls;
        if (key == "space") live_.post([](Controls& controls) { controls.paused = !controls.paused; });
        if (key == "n") {
            live_.post([](Controls& controls) {
                controls.paused = true;
                controls.session.step();
            });
        }
        if (key == "r") live_.post([](Controls& controls) { controls.session.reset(); });
        if (key == "c" && can_record_)
            live_.post([](Controls& controls) { controls.session.record(!controls.session.recording()); });
        if (key == "f") picture_.frame(shown_.position);
        if (key == "h") with_help_ = !with_help_;
        if (key == "q" || key == "escape") close();
        wants_file_ = key == "c" && !can_record_;
    }

    std::string mode() const {
        const char* motion = !shown_.divergence.empty() ? "diverged" : (shown_.paused ? "paused" : "running");
        return fmt::format("{}{}{}", motion, shown_.bands.empty() ? "" : ", pulling",
                           shown_.recording ? ", recording" : "");
    }

    /// While it runs, the figures change only now and then: they stay legible, and setting type is slow.
    std::string status() {
        const bool stale = shown_.seconds - mark_.seconds >= status_period || shown_.frame < mark_.frame;
        if (stale || shown_.paused || mark_.paused) {
            if (!mark_.paused && shown_.seconds > mark_.seconds)
                rate_ = static_cast<double>(shown_.steps - mark_.steps) / (shown_.seconds - mark_.seconds);
            mark_ = {shown_.seconds, shown_.steps, shown_.frame, shown_.paused};
        }
        std::string text = fmt::format("Frame {}: {}", mark_.frame, mode());
        if (!shown_.paused && rate_ > 0) text += fmt::format("\n{:.0f} steps a second", rate_);
        if (!shown_.divergence.empty()) text += fmt::format("\nAt {}. Press R to reset.", shown_.divergence);
        if (wants_file_) text += "\nThere is no file to record to: start with -o FILE.";
        return text;
    }

    void draw() {
        picture_.show(shown_);
        picture_.write(status(), !shown_.divergence.empty() || wants_file_, with_help_ ? help : "H  help");
        window_->Render();
        const std::string title = fmt::format("{}: {}", job_.title, mode());
        if (title != window_->GetWindowName()) window_->SetWindowName(title.c_str());
    }

    static inline Window* open = nullptr;

    const WindowJob& job_;
    bool can_record_;
    vtkSmartPointer<vtkRenderWindow> window_;
    vtkNew<vtkRenderer> renderer_;
    Picture picture_;
    LiveSession live_;
    LiveState shown_;
    vtkSmartPointer<Mouse> mouse_;
    vtkNew<vtkRenderWindowInteractor> interactor_;
    bool closed_ = false, exposed_ = false, with_help_ = true, wants_file_ = false;

    /// When the figures of the status last changed.
    struct {
        double seconds = 0;
        size_t steps = 0, frame = 0;
        bool paused = true;
    } mark_;
    double rate_ = 0;
};

}  // namespace

WindowResult show_window(const WindowJob& job) { return Window(job).run(); }

}  // namespace mote
