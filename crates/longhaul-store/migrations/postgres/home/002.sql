-- Events and settings have new kinds, which an earlier release would take for damage. Raising the version makes it
-- refuse them instead. The saved states are those of an earlier fold, and are made anew from the events.
DELETE FROM snapshots;
