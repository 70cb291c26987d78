#include <malloc.h>
#include <poll.h>

#include "base/file.h"
#include "cli/client/interrupts.h"
#include "cli/commands/archives.h"
#include "cli/commands/commands.h"
#include "cli/serve/site.h"

namespace perfd {
namespace {

class ServeCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("--listen", "ADDRESS:PORT", &listen_,
               "Where to listen (default: 127.0.0.1, on a free port)");
    flags.Texts("--allow-host", "NAME", &hosts_,
                "A name that browsers may call it by, such as a proxy's; may be repeated");
    flags.Footer(
        "With no source, it serves perfd.data or else the daemon's history. Source text is "
        "shown only from the folders of --source-path.");
    DeclareCodeOptions(flags, code_);
    source_.Declare(flags);
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    code_.only_source_paths = true;
    PERFD_ASSIGN(Archive archive, OpenArchive(source_, invocation, code_));
    // Each connection has a thread, and a heap for each would keep the memory of its last answer.
    mallopt(M_ARENA_MAX, 2);
    const Interrupts interrupts;
    hosts_.push_back(MachineName());
    const Gate gate(hosts_);
    WebSite site(std::move(archive), gate);
    PERFD_ASSIGN(const auto server,
                 HttpServer::Start(listen_, std::bind_front(&WebSite::Answer, &site)));
    if (!server->on_loopback()) {
      Warn(
          "other machines can connect, and the token travels unencrypted; prefer a proxy with TLS");
    }
    PERFD_TRY(
        WriteAll(STDOUT_FILENO, "http://" + server->authority() + "/" + gate.token() + "/\n"));
    Say("open that address in a browser; Ctrl-C stops the server");
    pollfd stop{interrupts.fd(), POLLIN};
    TEMP_FAILURE_RETRY(poll(&stop, 1, -1));
    _exit(0);  // it has changed nothing, so an answer that is under way need not be waited for
  }

 private:
  ProfileSource source_;
  CodeOptions code_;
  std::string listen_ = "127.0.0.1:0";
  std::vector<std::string> hosts_;
};

}  // namespace

std::unique_ptr<Command> MakeServe() { return std::make_unique<ServeCommand>(); }

}  // namespace perfd
