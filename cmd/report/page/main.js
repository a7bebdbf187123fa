// Fills in the page, from top to bottom.
'use strict';

showFindings();
if (report.sweep) showSweep(report.sweep);
showTimeline();
showRankTotals();
showCalls();
showMatrix();
showLinks();
