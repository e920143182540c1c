# Finds out which parts of the official API a vendor's headers have.

# mrc_has(NAME HEADER BODY [NEEDS name...] [REPORTED]) tries to compile BODY, in which `get<T>()` is a T.
function(mrc_has name header body)
  cmake_parse_arguments(PARSE_ARGV 3 arg "REPORTED" "" "NEEDS")
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/feature.cpp "#include <${header}>
    template <class T> T& get();
    template <class T> T& second_of(int (*)(ibv_context*, T*, int*));
    void use() { ${body}; }")
  try_compile(mrc_compiles ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR}/feature.cpp
    CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${headers};${MRC_VERBS_INCLUDE_DIR}" OUTPUT_VARIABLE log)
  # Nothing is cached, so that other headers in the same place are looked at afresh.
  set(has ${mrc_compiles})
  unset(mrc_compiles CACHE)
  foreach(needed IN LISTS arg_NEEDS)
    if(NOT "MRC_HAS_${needed}=1" IN_LIST mrc_features)
      set(has FALSE)
    endif()
  endforeach()
  if(has)
    list(APPEND mrc_features MRC_HAS_${name}=1)
  elseif(name STREQUAL ESSENTIALS)
    message(FATAL_ERROR "${headers}/mrc.h lacks what every case needs:\n${log}")
  else()
    list(APPEND mrc_features MRC_HAS_${name}=0)
    if(arg_REPORTED)
      string(TOLOWER ${name} lower)
      list(APPEND mrc_lacks ${lower})
    endif()
  endif()
  set(mrc_features ${mrc_features} PARENT_SCOPE)
  set(mrc_lacks ${mrc_lacks} PARENT_SCOPE)
endfunction()

# Each part becomes MRC_HAS_NAME, 1 or 0, in mrc_features. Those that a report should name are also listed in mrc_lacks.
function(mrc_find_features headers)
  mrc_has(ESSENTIALS mrc.h [[
    auto& device = second_of(mrc_query_device); auto& qp = get<mrc_qp_attr>();
    qp.mpr.mpr = qp.mpr.mpr_dest = device.mpr_attr.max_mpr + device.mpr_attr.mpr_resolution;
    qp.wimm.max_wimm = qp.wimm.max_wimm_dest = device.wimm_attr.max_wimm + device.wimm_attr.max_wimm_dest;
    qp.timeout = MRC_QP_TIMEOUT | MRC_QP_MPR | MRC_QP_MPR_DEST | MRC_QP_MAX_WIMM | MRC_QP_MAX_WIMM_DEST]])
  mrc_has(QUERY_EX mrc.h "mrc_query_device_ex(nullptr, nullptr, &second_of(mrc_query_device), nullptr)")
  mrc_has(CONTEXT_VERSION mrc.h "get<mrc_context_attr>().mrc_api_version_used = MRC_API_VER_USED")
  mrc_has(VERSION_AT_CREATION mrc.h "get<mrc_qp_init_attr>().protocol_version = MRC_PROTOCOL_VERSION_1")
  mrc_has(VERSION_AT_RTR mrc.h "get<mrc_qp_attr>().version = MRC_VERSION_1; get<int>() = MRC_QP_PROTOCOL_VERSION")
  mrc_has(HINTS mrc.h [[
    auto& wish = get<mrc_qp_hint_init_attr>(); wish.attr.num_qps_per_peer = wish.attr.num_send_peers + MRC_QP_HINT;
    mrc_destroy_qp_hint(get<mrc_qp_attr>().qp_hint = mrc_create_qp_hint(nullptr, &wish))]])
  mrc_has(RETRY_COUNTS mrc.h
    "get<mrc_qp_attr>().retry.linear_cnt = get<mrc_qp_attr>().retry.exp_cnt | MRC_QP_RETRY_CNT" REPORTED)
  mrc_has(CAPABILITY_FLAGS mrc.h [[
    get<mrc_qp_attr>().cap = second_of(mrc_query_device).cap + MRC_QP_CAP + MRC_QP_CAP_DYNAMIC_MPR +
      MRC_QP_CAP_TRIM_NACK_DEST_UNSUPPORTED + MRC_QP_CAP_SVC_TIME_DEST_UNSUPPORTED + MRC_DEVICE_CAP_TRIM_NACK +
      MRC_DEVICE_CAP_DYNAMIC_MPR + MRC_DEVICE_CAP_SVC_TIME]] REPORTED)
  mrc_has(DYNAMIC_MPR_FLAG mrc.h
    "get<mrc_qp_attr>().mpr.dynamic_mpr_dest = second_of(mrc_query_device).mpr_attr.dynamic_mpr + MRC_QP_DYNAMIC_MPR_DEST")
  mrc_has(ASYNC_EVENTS mrc.h
    "auto& event = get<mrc_async_event>(); mrc_get_async_event(nullptr, &event); mrc_ack_async_event(&event)" REPORTED)
  mrc_has(QP_PROFILES mrc.h [[
    auto& ids = get<mrc_qp_attr>().profile;
    ids.ev_profile_id = ids.cc_profile_id + MRC_QP_EV_PROFILE_ID + MRC_QP_CC_PROFILE_ID]])
  mrc_has(FLAT_EV_PROFILE mrc.h "get<mrc_qp_attr>().ev_profile_id = MRC_QP_EV_PROFILE_ID")

  mrc_has(CONTROLLER mrc_ctl.h [[
    mrc_ctl_query_device(nullptr, &get<mrc_ctl_device_attr>());
    get<mrc_ctl_device_attr>().phy_port_mask = get<mrc_ctl_profile_state>()]] REPORTED)
  mrc_has(CTL_QUERY_EX mrc_ctl.h "mrc_ctl_query_device_ex(nullptr, nullptr, &get<mrc_ctl_device_attr>(), nullptr)")
  mrc_has(EV_PROFILES mrc_ctl.h [[
    auto& limits = get<mrc_ctl_device_attr>().ev; auto& profile = get<mrc_ctl_ev_profile_attr>();
    limits.ev_op_max_entries = limits.ev_fmt_mode_mask + limits.ev_mode_mask + limits.ev_max_width +
      limits.ev_count_align + limits.ev_max_fmt_profiles + MRC_CTL_EV_FMT_MODE_UDP;
    profile.ev_op.entries->ev_new.port = profile.ev_fields_op.fields->init_val +
      get<mrc_ctl_ev_fmt_profile_attr>().ev_fmt_op.fmt_fields->width]] NEEDS CONTROLLER QP_PROFILES REPORTED)
  mrc_has(NSCC mrc_ctl.h [[
    get<mrc_ctl_cc_profile_attr>().cc_config = &get<mrc_ctl_cc_nscc_cfg>().adjust_period_threshold;
    get<mrc_ctl_cc_profile_attr>().algorithm = *get<mrc_ctl_device_attr>().cc.algorithms]]
    NEEDS CONTROLLER QP_PROFILES REPORTED)
  mrc_has(PORT_CONTROL mrc_ctl.h
    "mrc_ctl_modify_port(nullptr, 1, &get<mrc_ctl_port_attr>(), MRC_CTL_PORT_ADMIN_STATE)" NEEDS CONTROLLER REPORTED)
  mrc_has(EV_PROBES mrc_ctl.h [[
    mrc_ctl_ep_batch_send_wait(nullptr, 0, MRC_CTL_EP_OP_EV_PROBE, &get<mrc_ctl_ep_req>(), 1,
      MRC_CTL_OPT_CAP_EP_OP_EV_PROBE, nullptr, nullptr)]] NEEDS EV_PROFILES REPORTED)
  set(mrc_features ${mrc_features} PARENT_SCOPE)
  set(mrc_lacks ${mrc_lacks} PARENT_SCOPE)
endfunction()
