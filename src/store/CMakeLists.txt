pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET GLOBAL sqlite3)

ration_part(store OBJECT . PkgConfig::glib PkgConfig::sodium Threads::Threads)
ration_part(memory-store OBJECT memory PkgConfig::glib PkgConfig::sodium)
ration_part(journal OBJECT journal PkgConfig::glib PkgConfig::sodium PkgConfig::sqlite
            Threads::Threads)
ration_part(redis-client OBJECT redis/client PkgConfig::glib PkgConfig::uv PkgConfig::hiredis)
add_subdirectory(redis/script)
ration_part(redis OBJECT redis PkgConfig::glib PkgConfig::sodium PkgConfig::uv)
ration_embed(ration-redis rn_records_lua redis/redis_records.lua)
ration_embed(ration-redis rn_ledgers_lua redis/ledgers.lua)
ration_part(standby OBJECT redis/standby PkgConfig::glib PkgConfig::sodium PkgConfig::uv)
ration_part(lease OBJECT redis/lease PkgConfig::glib PkgConfig::sodium PkgConfig::uv)
