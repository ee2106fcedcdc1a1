// A list whose nodes live elsewhere, usually in coroutine frames, so that joining it allocates
// nothing.
#pragma once

#include <boost/intrusive/list.hpp>

namespace holdfast::detail {

using plain_list_hook =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>>;

template <class Node, bool keeps_size = false>
using intrusive_list = boost::intrusive::list<Node, boost::intrusive::base_hook<plain_list_hook>,
                                              boost::intrusive::constant_time_size<keeps_size>>;

}  // namespace holdfast::detail
