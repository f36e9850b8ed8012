SELECT * FROM locked ORDER BY project, package;
