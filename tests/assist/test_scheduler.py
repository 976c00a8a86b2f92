import asyncio

from warmline.assist import scheduler as module
from warmline.assist.scheduler import Priority, Scheduler


def test_background_work_goes_by_priority_and_yields_to_typing(monkeypatch):
    monkeypatch.setitem(module.PAUSE_SECONDS, Priority.BACKFILL, 3600)
    done = []

    async def scenario():
        scheduler = Scheduler()

        async def work(priority):
            async with scheduler.turn(priority):
                done.append(priority)

        scheduler.key_pressed()
        with scheduler.foreground():
            order = (Priority.BACKFILL, Priority.SCAN, Priority.WARMING, Priority.SAVE)
            backfill, scan, cancelled, save = (asyncio.create_task(work(p)) for p in order)
            await asyncio.sleep(0.05)
            assert done == []
            cancelled.cancel()
        await asyncio.gather(scan, save)
        await asyncio.sleep(0.05)
        assert done == [Priority.SAVE, Priority.SCAN]
        with scheduler.hurry():
            await backfill

    asyncio.run(scenario())
    assert done[-1] == Priority.BACKFILL
