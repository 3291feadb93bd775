-- Events and settings have new kinds, which an earlier release would take for damage. Raising the version makes it
-- refuse them instead. The saved states are those of an earlier fold, and are made anew from the events.
DELETE FROM snapshots;

-- Earlier releases left the briefing on a deleted run in the first events of the runs after it.
UPDATE events SET body = json_set(body, '$.earlier_runs', json((
    SELECT json_group_array(json(value)) FROM json_each(body, '$.earlier_runs')
    WHERE value ->> 'id' IN (SELECT runs.id FROM runs)
)))
WHERE run IN (SELECT number FROM runs) AND seq = 1 AND CASE WHEN json_valid(body) THEN EXISTS (
    SELECT 1 FROM json_each(body, '$.earlier_runs') WHERE value ->> 'id' NOT IN (SELECT runs.id FROM runs)
) END;
