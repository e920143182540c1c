#include "harness/cli/manual.hpp"

#include <fmt/format.h>

namespace mrc::cli {
namespace {

constexpr std::string_view purpose = "conformance suite for MRC, Multipath Reliable Connection";
constexpr std::string_view exit_codes =
    "0 something passed and nothing failed; 1 a FAIL; 2 bad usage or an ERROR; 3 nothing was judged, or a "
    "MUST or FORMAT requirement stays undecided.";

/// One line of roff that shows `text` as it is.
std::string roff(std::string_view text) {
  std::string line = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    switch (c) {
      case '\\':
        line += "\\e";
        break;
      case '-':
        line += "\\-";
        break;
      case '\'':
        line += "\\(aq";
        break;
      default:
        line += c;
    }
  }
  return line;
}

std::string man_section(const Command& command) {
  std::string text = fmt::format(".SS {}\n{}\n", roff(command.synopsis()), roff(command.summary));
  for (const Option& option : command.options) {
    text += fmt::format(".TP\n\\fB\\-\\-{}\\fR{}\n{}\n", roff(option.name),
                        option.value.empty() ? "" : " \\fI" + roff(option.value) + "\\fR", roff(option.help));
  }
  text += ".PP\nExamples:\n.RS 2\n.nf\n";
  for (const std::string& example : command.examples) {
    text += roff(example) + '\n';
  }
  return text + ".fi\n.RE\n";
}

}  // namespace

std::string overview(const std::vector<Command>& commands) {
  std::string text = fmt::format("usage: mrc COMMAND [options]\n\nThe {}.\n\nCommands:\n", purpose);
  for (const Command& command : commands) {
    text += fmt::format("  {:<9} {}\n", command.name, command.summary);
  }
  return text + fmt::format(
                    "\nmrc COMMAND --help shows a command's options and examples, and mrc --version the "
                    "version.\nmrc --man prints the man page, and mrc --completion a script for bash.\n"
                    "Exit codes: {}\n",
                    exit_codes);
}

std::string man_page(const std::vector<Command>& commands) {
  std::string sections;
  for (const Command& command : commands) {
    sections += man_section(command);
  }
  return fmt::format(R"roff(.TH MRC 1 "" "mrc {}" "User Commands"
.nh
.ad l
.SH NAME
mrc \- {}
.SH SYNOPSIS
.B mrc
.I COMMAND
.RI [ options ]
.br
.B mrc
.BR \-\-help " | " \-\-version " | " \-\-man " | " \-\-completion
.SH DESCRIPTION
.B mrc
checks whether a NIC or a switch follows MRC 1.0, and gives a verdict for each requirement with its evidence.
It also judges captures, pairs devices, sweeps a fabric's paths and simulates fabrics.
With no device it tests its own reference.
It has never run against MRC hardware.
.SH COMMANDS
Each also takes
.BR \-\-help .
{}.SH EXIT STATUS
{}
.SH FILES
These are under the prefix of the installation, such as
.IR /usr .
.TP
.I share/mrc/profiles
Device profiles, which
.B \-\-dut
finds by name.
.TP
.IR share/mrc/rigs ", " share/mrc/switches ", " share/mrc/scenarios
Files to copy and edit.
.TP
.I share/mrc/pcaps
Sample captures.
.TP
.I share/doc/mrc
The manual, which starts at
.IR README.md .
.SH SEE ALSO
.BR tshark (1)
)roff",
                     MRC_VERSION, purpose, sections, exit_codes);
}

std::string bash_completion(const std::vector<Command>& commands) {
  std::string names;
  std::string arms;
  for (const Command& command : commands) {
    std::string flags = "--help";
    std::string valued;
    for (const Option& option : command.options) {
      (option.value.empty() ? flags : valued) += " --" + option.name;
    }
    names += command.name + ' ';
    arms += fmt::format("    {}) flags='{}' valued='{} ' operand='{}' ;;\n", command.name, flags, valued,
                        command.operand);
  }
  return fmt::format(R"bash(# Completion for mrc(1).
_mrc_list() {{ "${{COMP_WORDS[0]}}" list "$1" 2>/dev/null | sed "s/ .*//; s/^/${{2-}}/"; }}
_mrc_devices() {{ _mrc_list profiles; _mrc_list mutants mutant:; _mrc_list variants variant:; }}

_mrc() {{
  # Bash also splits words at a colon, which the names of mutants and variants have.
  local line="${{COMP_LINE:0:COMP_POINT}}" flags valued operand choices files=
  local current="${{line##* }}"
  local -a before
  read -ra before <<<"${{line%"$current"}}"
  local previous="${{before[-1]}}"
  case "${{before[1]-}}" in
{}  esac

  if ((${{#before[@]}} == 1)) || [[ "$previous" == help ]]; then
    choices='{}help --help --version --man --completion'
  elif [[ "$valued" == *" $previous "* ]]; then
    case "$previous" in
      --dut) choices="$(_mrc_devices)" files=yes ;;
      --filter) [[ "${{before[1]}}" != run ]] || choices="$(_mrc_list cases)" ;;
      --backend) choices='pcap dpdk' ;;
      --vantage) choices='requestor responder path' ;;
      --interface) choices="$(ls /sys/class/net)" ;;
      *) files=yes ;;
    esac
  elif [[ "$current" == -* || -z "$operand" ]]; then
    choices="$flags $valued"
  else
    case "$operand" in
      *'|'*) choices="${{operand//|/ }}" ;;
      *SCENARIO*) choices="$(_mrc_list scenarios)" files=yes ;;
      *DEVICE*) choices="$(_mrc_devices)" files=yes ;;
      *) files=yes ;;
    esac
  fi

  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current"; [[ -z "$files" ]] || compgen -f -- "$current")
  [[ -z "$files" ]] || compopt -o filenames 2>/dev/null
  if [[ "$current" == *:* && "$COMP_WORDBREAKS" == *:* ]]; then
    COMPREPLY=("${{COMPREPLY[@]#"${{current%:*}}:"}}")
  fi
}}
complete -F _mrc mrc
)bash",
                     arms, names);
}

}  // namespace mrc::cli
