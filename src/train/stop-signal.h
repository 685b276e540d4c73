#pragma once

namespace ossicle {

/// The exit status of a run that stopped on request, and should be started again (EX_TEMPFAIL).
inline constexpr int kUnfinishedStatus = 75;

/// From here on, the signals with which schedulers warn of a time limit, USR1 and USR2, no longer
/// end the process but make StopWasRequested true.
void InstallStopHandler();

bool StopWasRequested();

}  // namespace ossicle
