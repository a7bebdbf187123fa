/* `shoal report`: a replay whose only result is the page. */
#include "replay/command.h"

int main(int count, char **words) { return sh_command_run(SH_REPORT_COMMAND, count, words); }
